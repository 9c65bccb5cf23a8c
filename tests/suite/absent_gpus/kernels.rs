//! The kernels of the tests and of the benchmarks compile on each GPU.

use std::fs;

use super::{GPUS, in_tests, make_pipeline};
use crate::harness::*;

/// Each source with its options.
fn programs() -> Vec<(String, String)> {
    let read = |path| fs::read_to_string(path).expect("a kernel's source");
    let files =
        ["kernels", "../benches/kernels"].map(|folder| in_tests(folder).read_dir().expect("a folder of kernels"));
    let paths = files.into_iter().flatten().flatten().map(|entry| entry.path());
    let program = |path: std::path::PathBuf| {
        let before = path.ends_with("radix_sort.cl").then(|| read(path.with_file_name("scan.cl")));
        let source = before.unwrap_or_default() + &read(path);
        let options =
            source.lines().next().and_then(|line| line.strip_prefix("// options:")).unwrap_or("-D REAL=float");
        (source.clone(), options.to_owned())
    };
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "cl")).map(program).collect()
}

#[test]
#[ignore = "needs Mesa's GPU drivers"]
fn each_compiles_the_kernels_of_the_tests_and_benchmarks() {
    for gpu in &GPUS {
        let printed = gpu.child().env("PYROCLAST_LOG", "debug").run(|_| {
            let cl = Session::open()?;
            let (has_half, has_double) =
                (cl.device.has_extension("cl_khr_fp16")?, cl.device.has_extension("cl_khr_fp64")?);
            let fits = |source: &str| {
                (has_half || !source.contains("cl_khr_fp16")) && (has_double || !source.contains("double"))
            };
            for (source, options) in programs().iter().filter(|(source, _)| fits(source)) {
                let program = cl.build(source, options)?;
                for name in program.info_string(CL_PROGRAM_KERNEL_NAMES)?.split(';') {
                    make_pipeline(&cl, &program.kernel(name)?)?;
                    println!("{name}");
                }
            }
            Ok(())
        });
        let names: Vec<_> = printed.stdout.lines().collect();
        assert!(names.contains(&"gemm") && names.contains(&"run"), "{} compiled only {names:?}", gpu.name);
        for name in &names {
            let made = printed.stderr.matches(&format!("made the pipeline of {name} ")).count();
            assert!(made >= names.iter().filter(|other| *other == name).count(), "{} lacks a {name}", gpu.name);
        }
    }
}
