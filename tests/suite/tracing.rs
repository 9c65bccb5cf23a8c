//! `pyroclast run`, and what it shows of a program: the timeline, the summary and the saved programs.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::harness::*;

const SOURCE: &str = "kernel void twice(global uint *v, local uint *l) { l[0] = 2; v[get_global_id(0)] *= l[0]; }";

fn slices(file: &Path, category: &str) -> Vec<Value> {
    let events: Vec<Value> = serde_json::from_slice(&fs::read(file).unwrap()).expect("the trace is whole JSON");
    events.into_iter().filter(|event| event["cat"] == category).collect()
}

#[test]
fn the_timeline_has_the_times_of_the_profiling_events() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("trace.json");
    let printed = Child::new().env("PYROCLAST_TRACE", &file).env("PYROCLAST_SUMMARY", "1").run(|_| {
        let cl = Session::open()?;
        let (kernel, values) = (cl.build(SOURCE, "")?.kernel("twice")?, cl.buffer(&[1_u32; 4096])?);
        let profiled = cl.context.queue(cl.device, CL_QUEUE_PROFILING_ENABLE)?;
        for _ in 0..3 {
            let event = profiled.launch_after(&kernel, &[&values, &Local(256)], Range::new([4096], [64]), &[])?;
            event.wait()?;
            println!("{} {}", event.time(CL_PROFILING_COMMAND_START)?, event.time(CL_PROFILING_COMMAND_END)?);
        }
        cl.queue.launch(&kernel, &[], Range::new([4096], [64]))?;
        assert_eq!(cl.queue.read(&values)?, [16; 4096]);
        Ok(())
    });
    let kernels = slices(&file, "kernel");
    let times = |slice: &Value| {
        let [start, length] = ["ts", "dur"].map(|name| (slice[name].as_f64().unwrap() * 1e3).round() as u64);
        format!("{start} {}\n", start + length)
    };
    assert_eq!(kernels[..3].iter().map(times).collect::<String>(), printed.stdout);
    assert_eq!(
        (kernels.len(), &kernels[3]["name"], &kernels[3]["args"]["local_size"]),
        (4, &"twice".into(), &"64".into())
    );
    assert_ne!(kernels[0]["tid"], kernels[3]["tid"], "each queue has its track");
    assert!(slices(&file, "command").iter().any(|slice| slice["name"] == "read" && slice["args"]["bytes"] == 16384));
    assert_eq!(slices(&file, "call").iter().filter(|slice| slice["name"] == "clEnqueueNDRangeKernel").count(), 4);

    let row = printed.stderr.lines().find(|line| line.ends_with(" twice")).expect("the summary has the kernel");
    let row: Vec<_> = row.split_whitespace().collect();
    assert_eq!([row[0], row[3], row[6], row[7]], ["4", "100.0%", "256", "64"], "{}", printed.stderr);
}

#[test]
fn run_finds_the_driver_and_keeps_what_each_process_does() {
    let folder = tempfile::tempdir().unwrap();
    let run = |script: &str| {
        let mut command = pyroclast_command();
        command.current_dir(&folder).env("OCL_ICD_VENDORS", "/nowhere").env("PYROCLAST_CACHE_DIR", folder.path());
        command.args(["run", "--trace", "trace.json", "--save-programs", "saved", "--", "sh", "-c", script]);
        command.arg(build_example("saxpy", folder.path(), &[])).output().unwrap().status.code()
    };
    assert_eq!(run("cd / && $0 && $0 && exit 7"), Some(7));
    let names = || slices(&folder.path().join("trace.json"), "build").into_iter().map(|slice| slice["name"].clone());
    assert_eq!(names().collect::<Vec<_>>(), ["build: saxpy", "cached build: saxpy"]);
    assert_eq!((run("$0"), names().count()), (Some(0), 1), "a run starts a new trace");

    let saved: Vec<_> = fs::read_dir(folder.path().join("saved")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!((saved.len(), fs::read(saved[0].join("options")).unwrap()), (1, vec![]));
    let compiled = succeed(pyroclast_command().args(["compile", "--emit", "ir"]).arg(saved[0].join("program.cl")));
    assert!(String::from_utf8_lossy(&compiled.stdout).contains("saxpy"));
    assert_eq!(run("grep -q libpyroclast_icd.so $OCL_ICD_VENDORS/*.icd"), Some(0), "any loader reads a folder");
    assert_eq!(pyroclast_command().args(["run", "/nowhere"]).output().unwrap().status.code(), Some(3));
}

#[test]
fn a_file_that_holds_something_else_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("notes.txt");
    fs::write(&file, "my notes\n").unwrap();
    let printed = Child::new().env("PYROCLAST_TRACE", &file).run(|_| Session::open().map(drop));
    assert_eq!(printed.stderr.matches("cannot write the trace").count(), 1);
    assert_eq!(fs::read_to_string(file).unwrap(), "my notes\n");
}

#[test]
fn overrides_change_what_a_device_reports_and_compiles() {
    let hidden = "cl_khr_fp64,cl_khr_3d_image_writes,cl_khr_icd,cl_khr_kernel_clock";
    let child = Child::new().env("PYROCLAST_HIDE_EXTENSIONS", hidden).env("PYROCLAST_DEVICE_NAME", "Intel, or so");
    child.env("PYROCLAST_VENDOR", "amd").env("PYROCLAST_DEVICE_TYPE", "accelerator").run(|_| {
        let cl = Session::open()?;
        assert_eq!(cl.device.info_string(CL_DEVICE_VENDOR)?, "Advanced Micro Devices, Inc.");
        assert_eq!(cl.device.platform()?.info_string(CL_PLATFORM_VENDOR)?, "Advanced Micro Devices, Inc.");
        assert_eq!(cl.device.info_string(CL_DEVICE_NAME)?, "Intel, or so");
        assert_eq!(cl.device.info::<u32>(CL_DEVICE_VENDOR_ID)?, 0x1002);
        assert_eq!(cl.device.info::<u64>(CL_DEVICE_TYPE)?, CL_DEVICE_TYPE_ACCELERATOR);
        assert_eq!(cl.device.info::<u64>(CL_DEVICE_DOUBLE_FP_CONFIG)?, 0);
        assert!(!cl.device.info_string(CL_DEVICE_EXTENSIONS)?.contains("cl_khr_3d_image_writes"));
        let source = "#if defined cl_khr_fp64 || defined __opencl_c_fp64 || defined cl_khr_3d_image_writes
            #error
            #elif defined __opencl_c_kernel_clock_scope_sub_group
            #error
            #endif
            kernel void k() {}";
        cl.build(source, "-cl-std=CL3.0").map(drop)
    });
}

#[test]
fn the_log_gives_a_failed_query_once() {
    let printed = Child::new().env("PYROCLAST_LOG", "1").run(|_| {
        let device = Device::first()?;
        assert!([0x7777, 0x7777, 0x7778].into_iter().all(|name| device.info::<u32>(name).is_err()));
        Ok(())
    });
    assert_eq!(["0x7777", "0x7778"].map(|name| printed.stderr.matches(name).count()), [1, 1]);
}
