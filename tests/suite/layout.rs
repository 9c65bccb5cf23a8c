//! The layers of both crates: a folder imports only those before it, and only a back end names its interface.

use std::fs;
use std::path::{Path, PathBuf};

const COMPILER_LAYERS: [&str; 7] = ["ir", "analysis", "opt", "abi", "front", "back", "program"];
const RUNTIME_LAYERS: [&str; 7] = ["os", "trace", "hal", "engine", "objects", "commands", "schedule"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the tests lie in the workspace")
}

/// Each Rust file under a folder of the workspace, with its text.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(root().join(folder)).expect("the folder exists") {
        let path = folder.join(entry.expect("the folder is readable").file_name());
        match path.extension() {
            None => found.extend(sources(&path)),
            Some(extension) if extension == "rs" => {
                found.push((path.clone(), fs::read_to_string(root().join(path)).expect("sources are text")));
            }
            Some(_) => {}
        }
    }
    found
}

/// Tests may use the whole crate.
fn is_test(file: &Path) -> bool {
    file.to_string_lossy().ends_with("tests.rs")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The names that follow each `prefix` in the code: one, or the first of each path in a group.
fn names_after<'a>(prefix: &str, text: &'a str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for (start, _) in text.match_indices(prefix) {
        if text[..start].rsplit('\n').next().is_some_and(|line| line.contains("//")) {
            continue;
        }
        let (rest, mut depth) = (&text[start + prefix.len()..], 0);
        names.extend(words(rest).next());
        for (at, letter) in rest.char_indices() {
            match letter {
                '{' => depth += 1,
                '}' => depth -= 1,
                ',' if depth == 1 && !rest[at + 1..].trim_start().starts_with('}') => {
                    names.extend(words(&rest[at..]).next());
                }
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    names
}

/// The layer that a name at the crate's root is, or is exported from.
fn layer_of(name: &str, layers: &[&str], library: &str) -> Option<usize> {
    let exports = |layer: &str| {
        let prefix = format!("use {layer}::");
        let mut paths = library.split(';').filter_map(|statement| Some(statement.split_once(&prefix)?.1));
        paths.any(|path| words(path).any(|word| word == name))
    };
    layers.iter().position(|&layer| layer == name).or_else(|| layers.iter().position(|layer| exports(layer)))
}

/// What a file imports from later layers. Files outside the layers serve all of them, and so come first.
fn upward_imports(file: &Path, text: &str, layers: &[&str], library: &str) -> Vec<String> {
    let own = layers.iter().position(|layer| file.starts_with(layer));
    let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
    // Unit tests may use the whole crate.
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or(text);
    let names = ["crate::".to_owned(), "super::".repeat(depth)].map(|prefix| names_after(&prefix, code)).concat();
    let is_upward = |name: &&str| layer_of(name, layers, library) > own;
    names.into_iter().filter(is_upward).map(|name| format!("{} imports {name}", file.display())).collect()
}

#[test]
fn no_folder_imports_a_later_one() {
    for (folder, layers) in [("compiler/src", &COMPILER_LAYERS[..]), ("src", &RUNTIME_LAYERS)] {
        let library = fs::read_to_string(root().join(folder).join("lib.rs")).expect("the crate is a library");
        let mut faults = Vec::new();
        for (path, text) in sources(Path::new(folder)) {
            let file = path.strip_prefix(folder).expect("it was found there");
            if file.starts_with("bin") || file == Path::new("lib.rs") || is_test(file) {
                continue;
            }
            let is_placed = file.iter().count() == 1 || layers.iter().any(|layer| file.starts_with(layer));
            assert!(is_placed, "{} lies in no layer", path.display());
            faults.extend(upward_imports(file, &text, layers, &library));
        }
        assert_eq!(faults, [""; 0], "the order in {folder} is {layers:?}");
    }
}

#[test]
fn an_upward_import_is_seen_however_it_is_written() {
    let count = |text| upward_imports(Path::new("opt/gvn.rs"), text, &COMPILER_LAYERS, "pub use back::{Target};").len();
    for text in ["use crate::abi::X;", "use crate::{ir::{A, B}, front::C};", "super::super::back::f()", "crate::Target"]
    {
        assert_eq!(count(text), 1, "{text}");
    }
    assert_eq!(count("use crate::{Error, ir::{abi, back},\n};\nfront(); // crate::abi"), 0);
}

#[test]
fn only_back_ends_name_their_interfaces() {
    // The last two are where tests and users choose a back end's code by its name.
    let allowed = ["src/hal", "compiler/src/back", "compiler/src/program/filetests.rs", "src/bin/pyroclast/compile.rs"];
    let is_interface = |word: &str| {
        let word = word.to_lowercase();
        ["vulkan", "cuda", "wgpu"].iter().any(|name| word.contains(name)) || ["ash", "vk"].contains(&word.as_str())
    };
    let mut faults = Vec::new();
    for (path, text) in ["src", "icd/src", "compiler/src"].into_iter().flat_map(|folder| sources(Path::new(folder))) {
        if !is_test(&path) && !allowed.iter().any(|place| path.starts_with(place)) {
            let named = words(&text).filter(|word| is_interface(word));
            faults.extend(named.map(|word| format!("{} names {word}", path.display())));
        }
    }
    assert_eq!(faults, [""; 0]);
}
