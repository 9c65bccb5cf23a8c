//! What the application's process does around the driver: its floating-point mode, its limits, its forks and its exit.

use std::ffi::{c_int, c_void};
use std::fs;
use std::io::{Read, Write};
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::harness::*;

/// Builds a C program against the ICD loader, and gives what it prints. Its `main` runs on the process's own thread.
fn run_c(source: &str, arguments: &[&str], cache: &std::path::Path) -> String {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (file, program) = (folder.path().join("host.c"), folder.path().join("host"));
    fs::write(&file, [include_str!("host_process/start.h"), source].concat()).expect("the folder is writable");
    succeed(Command::new("cc").arg(&file).args(["-lOpenCL", "-lm", "-o"]).arg(&program));
    let mut command = Command::new(program);
    command.args(arguments).env("PYROCLAST_CACHE_DIR", cache).env("MESA_SHADER_CACHE_DISABLE", "true");
    String::from_utf8(succeed(&mut command).stdout).expect("the program prints text")
}

#[test]
fn the_hosts_floating_point_mode_reaches_neither_kernels_nor_the_cache() {
    let source = include_str!("host_process/float_mode.c");
    for mode in ["upward", "flushing", "trapping"] {
        let cache = tempfile::tempdir().expect("a temporary folder");
        for mode in [mode, "ordinary"] {
            assert_eq!(run_c(source, &[mode], cache.path()), "3f800000 4b800000 3f800000 10 mode kept\n", "{mode}");
        }
    }
}

#[test]
fn exit_handlers_can_use_the_whole_api() {
    let cache = tempfile::tempdir().expect("a temporary folder");
    let printed = run_c(include_str!("host_process/exit_handlers.c"), &[], cache.path());
    assert_eq!(printed, "pending 7\nearly handler 8\ndestructor 9\n");
}

#[test]
fn an_exit_leaves_the_memory_of_a_pending_read_alone() {
    let cache = tempfile::tempdir().expect("a temporary folder");
    assert_eq!(run_c(include_str!("host_process/abandoned_read.c"), &[], cache.path()), "released\n");
}

#[test]
fn an_exit_handler_may_wait_for_a_callback_without_calling_the_driver() {
    static CALLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn called(_: cl_event, _: cl_int, _: *mut c_void) {
        CALLED.store(true, SeqCst);
    }
    extern "C" fn wait() {
        while !CALLED.load(SeqCst) {
            std::thread::yield_now();
        }
    }
    Child::new().run(|_| {
        // SAFETY: the handler does not unwind. The alarm ends a child that would wait for ever.
        unsafe { (libc::atexit(wait), libc::alarm(100)) };
        let cl = Session::open()?;
        let slow = "kernel void k(global uint *v) { for (int i = 0; i < 9999; i++) v[get_global_id(0)] *= v[0] + i; }";
        let (slow, values) = (cl.build(slow, "")?.kernel("k")?, cl.buffer(&[1_u32; 4096])?);
        let event = cl.queue.launch_after(&slow, &[&values], 4096, &[])?;
        // SAFETY: the event is live, and the callback takes no data.
        check(unsafe { clSetEventCallback(event.raw(), CL_COMPLETE, Some(called), null_mut()) })
    });
}

#[test]
fn a_forked_child_gets_errors_and_harms_nothing() {
    Child::new().run(|_| {
        let cl = Session::open()?;
        let (earlier, (mut from_parent, mut to_child)) = (cl.buffer(&[7_u32; 64])?, std::io::pipe().expect("a pipe"));
        // SAFETY: the child uses only the allocator and the driver, which are both ready for that.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let has_waited = from_parent.read_exact(&mut [0]).is_ok();
            let codes = [cl.buffer(&[9_u32; 64]).map(drop), cl.queue.fill(&earlier, 9), cl.queue.finish()];
            let is_refused =
                codes.iter().all(|outcome| outcome.as_ref().is_err_and(|it| it.code == CL_OUT_OF_RESOURCES));
            // SAFETY: the handle is live, and nothing uses it after this.
            unsafe { libc::exit(c_int::from(!has_waited || !is_refused || clReleaseMemObject(earlier.raw()) != 0)) };
        }
        let (later, mut status) = (cl.buffer(&[8_u32; 64])?, -1);
        to_child.write_all(&[1]).expect("the child listens");
        // SAFETY: the status is valid to write.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!((status, cl.queue.read(&earlier)?, cl.queue.read(&later)?), (0, vec![7; 64], vec![8; 64]));
        Ok(())
    });
}

#[test]
fn a_forked_childs_exit_runs_its_own_handlers_but_not_the_gpu_drivers() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (library, manifest) = (folder.path().join("noisy.so"), folder.path().join("noisy.json"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/suite/host_process/noisy_driver.c");
    succeed(
        Command::new("cc").args([source, "-shared", "-fPIC", "-Wl,-z,nodelete,-fini,finaliser", "-o"]).arg(&library),
    );
    let driver = format!(r#"{{"library_path": {library:?}, "api_version": "1.2.0"}}"#);
    fs::write(&manifest, format!(r#"{{"file_format_version": "1.0.0", "ICD": {driver}}}"#)).expect("a writable folder");
    let drivers = format!("{}:{}", std::env::var("VK_DRIVER_FILES").expect("a chosen driver"), manifest.display());
    let printed = run_c(include_str!("host_process/forked_exit.c"), &[&drivers], folder.path());
    let (child, parent) = printed.split_once("status 7\n").expect("the child's own status");
    assert_eq!(child, "handler\ndestructor\n");
    assert_eq!(parent.lines().filter(|line| line.starts_with("driver's")).count(), 3, "{parent}");
}

#[test]
fn running_out_of_address_space_is_an_error() {
    for staging in ["0", "1"] {
        // The validation layer does not survive that itself.
        Child::new().env("PYROCLAST_STAGING", staging).without_env("VK_INSTANCE_LAYERS").run(|_| {
            let cl = Session::open()?;
            let (mut buffers, mut first) = (Vec::new(), [0]);
            cl.queue.read(&cl.buffer(&[0])?)?;
            let limit = (process_memory("VmSize") + (500 << 20)) as u64;
            // SAFETY: the limit is valid to read.
            unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) };
            for round in 1..8_u32 {
                match cl.allocate::<u32>(50 << 20) {
                    Ok(buffer) => {
                        let (queue, word) = (cl.queue.raw(), (&raw const round).cast());
                        // SAFETY: the pattern has this length.
                        check(unsafe {
                            clEnqueueFillBuffer(queue, buffer.raw(), word, 4, 0, 4, 0, null(), null_mut())
                        })?;
                        cl.queue.read_into(&buffer, 0, &mut first)?;
                        assert_eq!(first, [round]);
                        buffers.push(buffer);
                    }
                    Err(error) => assert_eq!(error.code, CL_MEM_OBJECT_ALLOCATION_FAILURE),
                }
            }
            assert!(!buffers.is_empty());
            Ok(())
        });
    }
}
