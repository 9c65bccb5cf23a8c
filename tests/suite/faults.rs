//! Bad calls, failing devices and unusual hosts.

use std::process::Command;

use crate::harness::*;

const ADD: &str = "kernel void add(global uint *v) { for (int i = 0; i < 999; i++) v[get_global_id(0)] += i & 1; }";

#[test]
fn a_failed_call_gives_its_reason_to_the_callback_and_the_log() {
    let printed = Child::new().env("PYROCLAST_LOG", "1").run(|_| {
        let cl = Session::open()?;
        assert_eq!(cl.queue.write(&cl.allocate::<u8>(4)?, 2, &[0; 3]).unwrap_err().code, CL_INVALID_VALUE);
        assert!(cl.messages().contains("clEnqueueWriteBuffer: 3 bytes at offset 2 do not fit"));
        Ok(())
    });
    assert!(printed.stderr.contains("pyroclast: clEnqueueWriteBuffer: 3 bytes at offset 2 do not fit"));
}

#[test]
fn bad_launches_are_refused() -> Result {
    let cl = Session::open()?;
    let kernel = cl.build("kernel void k(global int *v, local int *l) { v[0] = l[0] = 1; }", "")?.kernel("k")?;
    let (values, code) = (cl.buffer(&[0])?, |outcome: Result| outcome.unwrap_err().code);
    assert_eq!(code(cl.queue.launch(&kernel, &[&values], 1)), CL_INVALID_KERNEL_ARGS);
    assert_eq!(code(cl.queue.launch(&kernel, &[&values, &Local(usize::MAX)], 1)), CL_OUT_OF_RESOURCES);
    assert_eq!(code(cl.queue.launch(&kernel, &[&values, &Local(4)], Range::new([5], [2]))), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(
        code(cl.queue.launch(&kernel, &[], Range::new([2], [2]).offset([usize::MAX]))),
        CL_INVALID_GLOBAL_OFFSET
    );
    drop(values);
    assert_eq!(code(cl.queue.launch(&kernel, &[], 1)), CL_INVALID_KERNEL_ARGS);
    Ok(())
}

#[test]
fn a_lost_device_fails_its_context_but_not_a_new_one() {
    Child::new().env("PYROCLAST_FAULT", "lose-device=4").run(|_| {
        let cl = Session::open()?;
        let (add, values, gate) = (cl.build(ADD, "")?.kernel("add")?, cl.allocate::<u32>(1)?, cl.user_event()?);
        cl.queue.launch_after(&add, &[&values], 1, &[])?.wait()?;
        (0..3).try_for_each(|_| cl.queue.launch_after(&add, &[&values], 1, &[])?.wait())?;
        let events = [&gate; 20].map(|gate| cl.queue.launch_after(&add, &[&values], 1, &[gate]));
        gate.set_status(CL_COMPLETE)?;
        for event in events {
            let event = event?;
            assert_eq!(event.wait().unwrap_err().code, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            assert_eq!(event.status()?, CL_OUT_OF_RESOURCES);
        }
        assert_eq!(cl.queue.read(&values).unwrap_err().code, CL_OUT_OF_RESOURCES);
        assert_eq!(cl.queue.finish().unwrap_err().code, CL_OUT_OF_RESOURCES);
        assert!(cl.messages().contains("the device was lost"));

        let recovers = !cl.device.info_string(CL_DRIVER_VERSION)?.contains("CUDA");
        assert_eq!(cl.device.info::<cl_bool>(CL_DEVICE_AVAILABLE)?, cl_bool::from(recovers));
        if recovers {
            let new = Session::open()?;
            let (add, sums) = (new.build(ADD, "")?.kernel("add")?, new.buffer(&[1_u32])?);
            new.queue.launch(&add, &[&sums], 1)?;
            assert_eq!(new.queue.read(&sums)?, [500]);
        }
        let later = cl.context.queue(cl.device, 0)?;
        assert_eq!(later.launch(&add, &[&values], 1).unwrap_err().code, CL_OUT_OF_RESOURCES);
        Ok(())
    });
}

#[test]
fn memory_runs_out_only_while_it_is_in_use() {
    Child::new().env("PYROCLAST_FAULT", "limit-memory=3").run(|_| {
        let cl = Session::open()?;
        for round in 0..3_u8 {
            // The last round's buffer is released, but its fill was never flushed.
            let buffer = cl.allocate::<u8>(2 << 20)?;
            assert_eq!(cl.allocate::<u8>(2 << 20).unwrap_err().code, CL_MEM_OBJECT_ALLOCATION_FAILURE);
            cl.queue.fill(&buffer, round)?;
        }
        Ok(())
    });
}

#[test]
fn buffers_and_images_may_span_several_allocations() {
    Child::new().env("PYROCLAST_PROFILE", DISCRETE_GPU).env("PYROCLAST_FAULT", "limit-block=4").run(|_| {
        const COUNT: usize = 5 << 19;
        let cl = Session::open()?;
        if cl.device.info::<usize>(CL_DEVICE_MAX_MEM_ALLOC_SIZE)? < 4 << 20 {
            // The device has no sparse binding.
            assert_eq!(cl.allocate::<u32>(COUNT).unwrap_err().code, CL_INVALID_BUFFER_SIZE);
            return Ok(());
        }
        let values: Vec<u32> = (0..COUNT as u32).collect();
        let (first, second) = (cl.buffer(&values)?, cl.allocate::<u32>(COUNT)?);
        let negate =
            cl.build("kernel void negate(global uint *p) { p[get_global_id(0)] ^= ~0u; }", "")?.kernel("negate")?;
        cl.queue.launch(&negate, &[&first], COUNT)?;
        cl.queue.copy(&first, &second)?;
        assert!(cl.queue.read(&second)?.into_iter().eq(values.into_iter().map(|value| !value)));
        drop((first, second));
        for width in [2048, 16] {
            let pixels: Vec<_> = (0..width as u32 * 1280).map(u32::to_le_bytes).collect();
            assert!(cl.queue.read_image::<[u8; 4]>(&cl.rgba8_image(CL_MEM_READ_WRITE, width, &pixels)?)? == pixels);
        }
        Ok(())
    });
}

#[test]
fn a_program_may_exit_with_work_in_flight() {
    let printed = Child::new().run(|_| {
        let cl = Session::open()?;
        let (add, values, gate) = (cl.build(ADD, "")?.kernel("add")?, cl.allocate::<u32>(4096)?, cl.user_event()?);
        (0..20).try_for_each(|_| cl.queue.launch(&add, &[&values], 4096))?;
        cl.queue.flush()?;
        let held = cl.queue.launch_after(&add, &[&values], 1, &[&gate])?;
        std::mem::forget((cl, add, values, gate, held));
        Ok(())
    });
    assert_eq!(printed.stderr, "");
}

#[test]
fn a_small_stack_will_do() {
    Child::new().env("PYROCLAST_CACHE_SIZE", "0").run(|_| {
        // The ICD loader's own start-up is no part of this.
        Platform::all()?;
        let small = std::thread::Builder::new().stack_size(128 << 10);
        let thread = small.spawn(|| assert_kernel("out[g] = lgamma(3.0f + (g & 1)) * 10;", |g| [6, 17][g & 1]));
        thread.expect("a thread starts").join().expect("the kernel runs");
        Ok(())
    });
}

#[test]
fn without_a_device_the_platform_is_empty_and_silent() {
    for (name, value) in [("VK_DRIVER_FILES", "/dev/null/none.json"), ("PYROCLAST_DEVICES", "no such name")] {
        let printed = Child::new().env(name, value).run(|_| {
            let platforms = Platform::all()?;
            assert_eq!(platforms[0].info_string(CL_PLATFORM_NAME)?, "Pyroclast");
            assert!(platforms[0].devices()?.is_empty());
            Ok(())
        });
        assert_eq!(printed.stdout + &printed.stderr, "");
    }
}

#[test]
fn the_library_exports_only_what_the_loader_needs() {
    let library = std::env::var("OCL_ICD_VENDORS").expect("the harness names the driver");
    let listing = |tool: &str, flags: &[&str]| succeed(Command::new(tool).args(flags).arg(&library)).stdout;
    let symbols = listing("nm", &["--dynamic", "--defined-only", "--format=just-symbols"]);
    assert_eq!(
        String::from_utf8_lossy(&symbols),
        "clGetExtensionFunctionAddress\nclGetPlatformInfo\nclIcdGetPlatformIDsKHR\n"
    );
    assert!(!String::from_utf8_lossy(&listing("readelf", &["--dynamic"])).contains("libOpenCL"));
}

#[test]
fn our_own_constants_agree_with_the_khronos_headers() {
    let headers = ["cl.h", "cl_ext.h"].map(|name| std::fs::read_to_string(format!("/usr/include/CL/{name}")));
    let headers = headers.map(|text| text.expect("the OpenCL headers are installed")).concat();
    let number = |text: &str| {
        let text = text.trim_matches([' ', '(', ')', ';']).replace('_', "");
        match (text.strip_prefix("0x"), text.strip_prefix("1 << ")) {
            (Some(digits), _) => i64::from_str_radix(digits, 16).ok(),
            (_, Some(shift)) => shift.parse().ok().map(|shift: u32| 1 << shift),
            _ => text.parse().ok(),
        }
    };
    let mut compared = 0;
    for line in include_str!("../../src/cl.rs").lines() {
        let ours =
            line.strip_prefix("pub const ").and_then(|rest| Some((rest.split_once(':')?.0, rest.split_once('=')?.1)));
        let Some((name, value)) = ours else { continue };
        // An experimental extension may renumber its constants, and the system's headers have an earlier revision.
        if name == "CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR" {
            continue;
        }
        // Some constants are newer than the system's headers.
        if let Some(theirs) = headers.lines().find_map(|line| number(line.strip_prefix(&format!("#define {name} "))?)) {
            assert_eq!(number(value), Some(theirs), "{name}");
            compared += 1;
        }
    }
    assert!(compared >= 30, "only {compared} constants were compared");
}
