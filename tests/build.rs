//! Lists the files of kernels/, so that each is a test of its own.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=kernels");
    let mut names = Vec::new();
    for entry in fs::read_dir("kernels")? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".cl").map(str::to_owned));
    }
    names.sort();
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("kernel_files.rs"), format!("kernel_files!({});", names.join(", ")))
}
