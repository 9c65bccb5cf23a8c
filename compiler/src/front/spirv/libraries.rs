//! The two libraries behind the built-in functions: our own, and the system's libclc.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use crate::front::spirv::il;
use crate::front::spirv::reader::Module;
use crate::{Error, Result};

const LIBCLC_FILE: &str = "spirv64-mesa3d-.spv";
const LIBCLC_FOLDERS: [&str; 5] =
    ["/usr/lib/clc", "/usr/lib64/clc", "/usr/share/clc", "/usr/local/lib/clc", "/usr/local/share/clc"];

pub fn built_ins() -> Arc<Module> {
    static MODULE: LazyLock<Arc<Module>> = LazyLock::new(|| {
        let words = il::words_of(include_bytes!(concat!(env!("OUT_DIR"), "/builtins.spv")));
        Arc::new(words.and_then(Module::new).expect("the built-in library is valid"))
    });
    MODULE.clone()
}

/// Where libclc is, or what to install.
pub fn find_libclc(chosen: Option<&Path>) -> Result<PathBuf> {
    let candidates = match chosen {
        Some(path) => vec![path.to_owned()],
        None => LIBCLC_FOLDERS.iter().map(|folder| Path::new(folder).join(LIBCLC_FILE)).collect(),
    };
    candidates.iter().find(|path| path.is_file()).cloned().ok_or_else(|| {
        Error::Toolchain(format!(
            "the math library {} was not found: install libclc (on Debian 12, libclc-15; on 13, libclc-19), or set PYROCLAST_LIBCLC to \
             the path of its {LIBCLC_FILE}",
            candidates[0].display()
        ))
    })
}

pub fn libclc(chosen: Option<&Path>) -> Result<Arc<Module>> {
    static LOADED: Mutex<Option<(PathBuf, Arc<Module>)>> = Mutex::new(None);
    let path = find_libclc(chosen)?;
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, module)) = loaded.as_ref().filter(|(from, _)| *from == path) {
        return Ok(module.clone());
    }
    let unusable = |reason: String| Error::Toolchain(format!("cannot use {}: {reason}", path.display()));
    let bytes = std::fs::read(&path).map_err(|error| unusable(error.to_string()))?;
    let module = il::words_of(&bytes).and_then(Module::new).map_err(|error| unusable(error.to_string()))?;
    Ok(loaded.insert((path, Arc::new(module))).1.clone())
}
