//! The disk cache, as an application meets it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pyroclast_compiler::clang::Clang;

use crate::harness::*;

const WRITES_VALUE: &str = "kernel void run(global uint *out, global const uint *in) { out[0] = VALUE; }";

fn value_built_with(cl: &Session, start: &str, options: &str) -> Result<u32> {
    Ok(run_standard_kernel(cl, &cl.build(format!("{start}\n{WRITES_VALUE}"), options)?)?[0])
}

/// Stands in for clang, and adds a byte to the file `runs` each time that it runs.
fn counting_clang(folder: &Path) -> PathBuf {
    let real = Clang::find(std::env::var_os("PYROCLAST_CLANG").as_ref().map(Path::new)).unwrap().path;
    let script = folder.join("counter");
    fs::write(&script, format!("#!/bin/sh\necho >>{:?}\nexec {real:?} \"$@\"\n", folder.join("runs"))).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    script
}

#[test]
fn a_warm_build_runs_no_tool_and_gives_the_same_log() {
    let folder = tempfile::tempdir().unwrap();
    let (clang, cache) = (counting_clang(folder.path()), folder.path().join("cache"));
    let build = || {
        let printed = Child::new().env("PYROCLAST_CLANG", &clang).env("XDG_CACHE_HOME", &cache).run(|_| {
            let cl = Session::open()?;
            let program = cl.build(format!("#warning mind this\n{WRITES_VALUE}"), "-DVALUE=7")?;
            assert_eq!(run_standard_kernel(&cl, &program)?[0], 7);
            print!("{}", program.log()?);
            Ok(())
        });
        (printed.stdout, fs::read(folder.path().join("runs")).unwrap().len())
    };
    let (log, runs) = build();
    assert!(log.contains("mind this"), "{log}");
    assert_eq!(build(), (log.clone(), runs));

    for entry in fs::read_dir(cache.join("pyroclast/entries")).unwrap() {
        fs::write(entry.unwrap().path(), [0x55; 100]).unwrap();
    }
    assert_eq!(build(), (log, 2 * runs));
}

#[test]
fn an_edited_or_shadowed_header_gives_the_new_result() -> Result {
    let cl = Session::open()?;
    let [first, second] = [(); 2].map(|()| tempfile::Builder::new().prefix("dé jà").tempdir().unwrap());
    let options = format!("-I \"{}\" -I \"{}\"", first.path().display(), second.path().display());
    for (folder, value) in [(&second, 1), (&second, 2), (&first, 3)] {
        fs::write(folder.path().join("value.h"), format!("#define VALUE {value}")).unwrap();
        assert_eq!(value_built_with(&cl, "#include <value.h>", &options)?, value);
    }
    Ok(())
}

#[test]
fn a_header_that_was_skipped_counts_too() -> Result {
    let (cl, folder) = (Session::open()?, tempfile::tempdir().unwrap());
    let [one, two] = ["one.h", "two.h"].map(|name| folder.path().join(name));
    let value = || value_built_with(&cl, "#include <one.h>\n#include <two.h>", &format!("-I {:?}", folder.path()));
    fs::write(&one, "#pragma once\n#define VALUE 1").unwrap();
    std::os::unix::fs::symlink(one, &two).unwrap();
    assert_eq!(value()?, 1);
    fs::remove_file(&two).and_then(|()| fs::write(two, "#undef VALUE\n#define VALUE 2")).unwrap();
    assert_eq!(value()?, 2);
    Ok(())
}

#[test]
fn the_working_directory_decides_which_header_is_meant() {
    Child::new().run(|_| {
        let cl = Session::open()?;
        let folders = [1, 2].map(|value| (tempfile::tempdir().unwrap(), value));
        for (folder, value) in &folders {
            fs::write(folder.path().join("here.h"), format!("#define VALUE {value}")).unwrap();
        }
        for (folder, value) in &folders {
            std::env::set_current_dir(folder).unwrap();
            assert_eq!(value_built_with(&cl, "#include \"here.h\"", "")?, *value);
        }
        Ok(())
    });
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Child::new().env("XDG_CACHE_HOME", file.path()).run(|_| {
        assert_eq!(value_built_with(&Session::open()?, "", "-DVALUE=5")?, 5);
        Ok(())
    });
}

#[test]
fn arithmetic_is_measured_once_and_the_answer_kept() {
    let cache = tempfile::tempdir().unwrap();
    let list = || {
        let child = Child::new().env("XDG_CACHE_HOME", cache.path()).env("PYROCLAST_BACKEND", "vulkan");
        let printed = child.env("PYROCLAST_LOG", "debug").run(|_| {
            let device = Device::first()?;
            let configs =
                [CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_DOUBLE_FP_CONFIG].map(|query| device.info::<u64>(query));
            println!("{configs:?}");
            Ok(())
        });
        (printed.stderr.contains("measured the arithmetic"), printed.stdout)
    };
    let (was_measured, configs) = list();
    assert!(was_measured);
    assert_eq!(list(), (false, configs));
}
