//! The order of commands, events, ranges, threads and several devices.

use std::ffi::c_void;
use std::sync::mpsc;
use std::time::Duration;

use crate::harness::*;

/// Its launches do not commute, so the result shows their order.
const STEP: &str =
    "kernel void step_by(global uint *v, uint n) { v[get_global_id(0)] = v[get_global_id(0)] * 10 + n; }";

fn step(context: &Context) -> Result<Kernel> {
    context.build(STEP, "")?.kernel("step_by")
}

#[test]
fn a_user_event_holds_back_an_in_order_queue() -> Result {
    let cl = Session::open()?;
    let (step, value, gate) = (step(&cl)?, cl.buffer(&[0_u32])?, cl.user_event()?);
    let first = cl.queue.launch_after(&step, &[&value, &1_u32], 1, &[&gate])?;
    cl.queue.launch(&step, &[&value, &2_u32], 1)?;
    cl.queue.flush()?;
    assert_eq!((first.status()?, cl.queue(cl.device, 0)?.read(&value)?), (CL_QUEUED, vec![0]));
    gate.set_status(CL_COMPLETE)?;
    assert_eq!(cl.queue.read(&value)?, [12]);
    Ok(())
}

#[test]
fn an_out_of_order_queue_runs_what_is_ready() -> Result {
    let cl = Session::open()?;
    let queue = cl.queue(cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)?;
    let (step, value, gate) = (step(&cl)?, cl.buffer(&[0_u32])?, cl.user_event()?);
    queue.launch_after(&step, &[&value, &1_u32], 1, &[&gate])?;
    let marker = queue.marker()?;
    queue.launch_after(&step, &[&value, &2_u32], 1, &[])?.wait()?;
    assert_ne!(marker.status()?, CL_COMPLETE);
    gate.set_status(CL_COMPLETE)?;
    marker.wait()?;
    assert_eq!(queue.read(&value)?, [21]);
    Ok(())
}

#[test]
fn a_failed_event_ends_only_its_dependants() -> Result {
    let cl = Session::open()?;
    let (step, value, gate) = (step(&cl)?, cl.buffer(&[0_u32])?, cl.user_event()?);
    let first = cl.queue.launch_after(&step, &[&value, &1_u32], 1, &[&gate])?;
    let second = cl.queue.launch_after(&step, &[&value, &2_u32], 1, &[&first])?;
    cl.queue.launch(&step, &[&value, &3_u32], 1)?;
    gate.set_status(-99)?;
    assert_eq!(second.wait().unwrap_err().code, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_eq!((gate.status()?, first.status()?), (-99, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    assert_eq!(cl.queue.read(&value)?, [3]);
    Ok(())
}

#[test]
fn callbacks_come_though_nobody_waits() -> Result {
    type Sender = mpsc::Sender<&'static str>;
    extern "C" fn completed(_: cl_event, _: cl_int, sender: *mut c_void) {
        // SAFETY: the sender was leaked.
        unsafe { &*sender.cast::<Sender>() }.send("completed").expect("the test listens");
    }
    extern "C" fn destroyed(_: cl_mem, sender: *mut c_void) {
        // SAFETY: the sender was leaked.
        unsafe { &*sender.cast::<Sender>() }.send("destroyed").expect("the test listens");
    }
    let cl = Session::open()?;
    let (sender, heard) = mpsc::channel::<&str>();
    let (sender, limit) = (Box::into_raw(Box::new(sender)).cast(), Duration::from_secs(120));
    let (step, value) = (step(&cl)?, cl.buffer(&[0_u32])?);
    let event = cl.queue.launch_after(&step, &[&value, &1_u32], 1, &[])?;
    // SAFETY: the callback expects this data.
    check(unsafe { clSetEventCallback(event.raw(), CL_COMPLETE, Some(completed), sender) })?;
    assert_eq!(heard.recv_timeout(limit), Ok("completed"));
    // SAFETY: the callback expects this data.
    check(unsafe { clSetMemObjectDestructorCallback(value.raw(), Some(destroyed), sender) })?;
    cl.queue.launch(&step, &[&value, &2_u32], 1)?;
    drop(value);
    assert_eq!(heard.recv_timeout(limit), Ok("destroyed"));
    Ok(())
}

#[test]
fn profiling_times_follow_the_order_of_commands() -> Result {
    let cl = Session::open()?;
    let queue = cl.queue(cl.device, CL_QUEUE_PROFILING_ENABLE)?;
    let (step, value) = (step(&cl)?, cl.buffer(&[0_u32; 64])?);
    let enqueue =
        |index| if index % 7 == 0 { queue.marker() } else { queue.launch_after(&step, &[&value, &1_u32], 64, &[]) };
    let events = (0..600).map(enqueue).collect::<Result<Vec<_>>>()?;
    queue.finish()?;
    let mut last_end = 0;
    for event in events {
        let times = (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_END).map(|name| event.time(name));
        let times = times.collect::<Result<Vec<_>>>()?;
        assert!(times.is_sorted() && last_end <= times[2], "{times:?} after {last_end}");
        last_end = times[3];
    }
    Ok(())
}

#[test]
fn split_ranges_give_each_work_item_its_ids() -> Result {
    let cl = Session::open()?;
    let source = "kernel void ids(global uint4 *out) {
        size_t y = get_global_id(1) - get_global_offset(1);
        out[y * get_global_size(0) + get_global_id(0)] =
            (uint4)(get_global_id(1), get_group_id(1), get_local_size(0) * 10 + get_local_size(1), get_num_groups(1));
    }";
    // Past Vulkan's 65,535 groups, and with a smaller last group in both dimensions.
    let (width, height) = (3, 140_001);
    let out = cl.allocate::<[u32; 4]>(width * height)?;
    let range = Range::new([width, height], [2, 2]).offset([0, 5]);
    cl.queue.launch(&cl.build(source, "-cl-std=CL3.0")?.kernel("ids")?, &[&out], range)?;
    for (index, got) in cl.queue.read(&out)?.into_iter().enumerate() {
        let (x, y) = (index % width, index / width);
        let sizes = if x == 2 { 10 } else { 20 } + if y == height - 1 { 1 } else { 2 };
        assert_eq!(got, [y as u32 + 5, y as u32 / 2, sizes, 70_001], "at {x}, {y}");
    }
    Ok(())
}

#[test]
fn eight_threads_in_two_processes_share_a_cache() {
    let work = |_| {
        let (device, context) = (Device::first()?, Context::new(&[Device::first()?])?);
        let shared = context.queue(device, 0)?;
        let thread = |number: u32| -> Result {
            let own = context.queue(device, 0)?;
            for round in 0..4 {
                let (queue, term) = (if round % 2 == 0 { &own } else { &shared }, (number + round) % 3 + 1);
                let source = "kernel void add(global uint *v) { v[get_global_id(0)] += TERM; }";
                let add = context.build(source, &format!("-DTERM={term}"))?.kernel("add")?;
                let values = context.buffer(&[number; 64])?;
                (0..50).try_for_each(|_| queue.launch(&add, &[&values], 64))?;
                drop(add);
                assert_eq!(queue.read(&values)?, [number + 50 * term; 64]);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..8).map(|number| scope.spawn(move || thread(number))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
        })
    };
    std::thread::scope(|scope| {
        // Only the parent makes the input, and so it becomes the second process.
        let start_own = || {
            scope.spawn(|| work(Vec::new()).expect("the parent's threads"));
            Ok(Vec::new())
        };
        Child::new().input(start_own).expect("there is no input to fail").run(work);
    });
}

#[test]
fn buffers_follow_commands_between_devices() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let both = two_drivers(folder.path());
    for profile in PROFILES {
        Child::new().env("VK_DRIVER_FILES", &both).env("PYROCLAST_PROFILE", profile).run(|_| {
            let devices = &Device::first()?.platform()?.devices()?[..2];
            let context = Context::new(devices)?;
            let (a, b, step) = (context.queue(devices[0], 0)?, context.queue(devices[1], 0)?, step(&context)?);
            let whole = context.buffer(&[1_u32; 128])?;
            let (low, high) = (whole.sub_buffer(0..64)?, whole.sub_buffer(64..128)?);
            let first = b.launch_after(&step, &[&whole, &2_u32], 128, &[])?;
            let on_a = a.launch_after(&step, &[&low, &3_u32], 64, &[&first])?;
            let on_b = b.launch_after(&step, &[&high, &4_u32], 64, &[])?;
            a.launch_after(&step, &[&whole, &5_u32], 128, &[&on_a, &on_b])?.wait()?;
            assert_eq!(b.read(&whole)?, [[1235; 64], [1245; 64]].concat());
            Ok(())
        });
    }
}

unsafe extern "C" {
    /// OpenCL 1.0's alone, which the bindings leave out.
    fn clSetCommandQueueProperty(queue: cl_command_queue, flags: u64, enable: cl_bool, old: *mut u64) -> cl_int;
}

#[test]
fn profiling_can_be_turned_on_later() -> Result {
    let cl = Session::open()?;
    let (before, mut old) = (cl.queue.marker()?, 1);
    // SAFETY: the queue is live.
    check(unsafe { clSetCommandQueueProperty(cl.queue.raw(), CL_QUEUE_PROFILING_ENABLE, CL_TRUE, &mut old) })?;
    let after = cl.queue.marker()?;
    cl.queue.finish()?;
    assert_eq!(before.time(CL_PROFILING_COMMAND_END).unwrap_err().code, CL_PROFILING_INFO_NOT_AVAILABLE);
    assert!(old == 0 && after.time(CL_PROFILING_COMMAND_END)? > 0);
    Ok(())
}

#[test]
fn commands_run_past_many_that_are_held() -> Result {
    let cl = Session::open()?;
    let queue = cl.queue(cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)?;
    let (early, late) = (cl.user_event()?, cl.user_event()?);
    let held = (0..30_000).map(|_| queue.marker_after(&[&late])).collect::<Result<Vec<_>>>()?;
    let last = (0..30_000).try_fold(queue.marker_after(&[&early])?, |last, _| queue.marker_after(&[&last]))?;
    early.set_status(CL_COMPLETE)?;
    last.wait()?;
    assert_eq!(held[0].status()?, CL_QUEUED);
    late.set_status(CL_COMPLETE)?;
    queue.finish()?;
    assert_eq!(held[29_999].status()?, CL_COMPLETE);
    Ok(())
}

#[test]
fn each_release_of_a_queue_starts_its_commands() -> Result {
    let cl = Session::open()?;
    let (kernel, counter) = (
        cl.build("kernel void k(global uint *n) { ++*n; }", "")?.kernel("k")?,
        cl.allocate_pointer(Sharing::Host, 4, 0)?,
    );
    cl.write_pointer(counter, &[0_u32])?;
    kernel.set_pointer(0, counter)?;
    for _ in 0..5 {
        cl.queue.launch(&kernel, &[], 1)?;
        // SAFETY: the queue is live, and gives up only the reference that it gets here.
        unsafe { check(clRetainCommandQueue(cl.queue.raw())).and(check(clReleaseCommandQueue(cl.queue.raw()))) }?;
    }
    let began = std::time::Instant::now();
    // SAFETY: the host may read its own allocation, and the device writes the word whole.
    while unsafe { std::ptr::with_exposed_provenance::<u32>(counter).read_volatile() } < 5 {
        assert!(began.elapsed().as_secs() < 60, "the last launches did not start");
        std::thread::yield_now();
    }
    cl.queue.finish().and(cl.free_pointer(counter))
}
