//! Command buffers: replay, its order with other commands, and updates.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use crate::harness::*;
use crate::watchdog;

/// Launches of `step_by` do not commute, so the result shows their order.
const SOURCE: &str = r#"
    kernel void step_by(global uint *v, uint n) { v[get_global_id(0)] = v[get_global_id(0)] * 3 + n; }
    kernel void show(global uint *v) { printf("[%u]", *v); }
    kernel void add_red(global uint *v, read_only image2d_t image) { *v += read_imagef(image, (int2)0).x * 255; }"#;

const MUTABLE: [u64; 3] = [0x1293, 2, 0];
const STATE: cl_uint = 0x1297;
const EXECUTABLE: cl_uint = 1;
const FINALIZED: cl_uint = 2;

type Raw = *mut c_void;

fn stepped(value: u32, steps: impl IntoIterator<Item = u32>) -> u32 {
    steps.into_iter().fold(value, |value, step| value.wrapping_mul(3).wrapping_add(step))
}

fn kernel(cl: &Session, name: &str) -> Result<Kernel> {
    cl.build(SOURCE, "")?.kernel(name)
}

/// Calls an extension function. The arguments must have the types that the extension gives them, and be valid.
macro_rules! call {
    ($cl:expr, $name:expr $(, $argument:expr)*) => {{
        let name: &CStr = $name;
        // SAFETY: each use gives the function of that name its own arguments.
        unsafe { $cl.extension_function::<unsafe extern "C" fn($(call!(@type $argument)),*) -> _>(name)?($($argument),*) }
    }};
    (@type $argument:expr) => { _ };
}

/// An optional pointer that is left out.
const NONE: usize = 0;

#[repr(C)]
struct Argument(cl_uint, usize, *const u32);

#[repr(C)]
struct Config {
    command: Raw,
    counts_and_dimensions: [cl_uint; 4],
    lists: [*const Argument; 3],
    offset_global_and_local: [*const usize; 3],
}

struct Commands<'a> {
    cl: &'a Session,
    raw: Raw,
}

impl<'a> Commands<'a> {
    fn new(cl: &'a Session, properties: &[u64]) -> Result<Self> {
        let (queues, mut status) = ([cl.queue.raw()], CL_SUCCESS);
        let raw = call!(cl, c"clCreateCommandBufferKHR", 1_u32, queues.as_ptr(), properties.as_ptr(), &raw mut status);
        check(status).map(|()| Commands { cl, raw })
    }

    /// Gives the mutable handle.
    fn launch(&self, kernel: &Kernel, args: &[&dyn Arg]) -> Result<Raw> {
        kernel.set_args(args)?;
        let (size, mut handle): (usize, Raw) = (1, null_mut());
        let (name, kernel, size, out) = (c"clCommandNDRangeKernelKHR", kernel.raw(), &raw const size, &raw mut handle);
        check(call!(self.cl, name, self.raw, NONE, NONE, kernel, 1_u32, NONE, size, NONE, 0_u32, NONE, NONE, out))?;
        Ok(handle)
    }

    fn fill(&self, buffer: &Buffer<u32>, value: u32) -> Result {
        let (name, target, value, size) = (c"clCommandFillBufferKHR", buffer.raw(), &raw const value, buffer.bytes());
        check(call!(self.cl, name, self.raw, NONE, NONE, target, value, 4_usize, NONE, size, 0_u32, NONE, NONE, NONE))
    }

    fn copy_word(&self, to: usize, from: usize) -> Result {
        let name = c"clCommandSVMMemcpyKHR";
        check(call!(self.cl, name, self.raw, NONE, NONE, to, from, 4_usize, 0_u32, NONE, NONE, NONE))
    }

    fn finalize(&self) -> Result {
        check(call!(self.cl, c"clFinalizeCommandBufferKHR", self.raw))
    }

    fn enqueue(&self) -> Result {
        check(call!(self.cl, c"clEnqueueCommandBufferKHR", 0_u32, NONE, self.raw, 0_u32, NONE, NONE))
    }

    fn release(self) -> Result {
        check(call!(self.cl, c"clReleaseCommandBufferKHR", self.raw))
    }

    fn state(&self) -> Result<cl_uint> {
        let mut state = 0;
        check(call!(self.cl, c"clGetCommandBufferInfoKHR", self.raw, STATE, 4_usize, &raw mut state, NONE))?;
        Ok(state)
    }

    /// Sets an argument of each command, given by its index, in one call.
    fn update(&self, changes: &[(Raw, cl_uint, u32)]) -> Result {
        let arguments: Vec<_> = changes.iter().map(|(_, index, value)| Argument(*index, 4, value)).collect();
        let config = |(&(command, ..), argument): (&(Raw, _, _), &Argument)| Config {
            command,
            counts_and_dimensions: [1, 0, 0, 0],
            lists: [argument, null(), null()],
            offset_global_and_local: [null(); 3],
        };
        let configs: Vec<_> = changes.iter().zip(&arguments).map(config).collect();
        let (types, pointers): (Vec<cl_uint>, Vec<&Config>) = configs.iter().map(|config| (0, config)).unzip();
        let count = types.len() as cl_uint;
        check(call!(self.cl, c"clUpdateMutableCommandsKHR", self.raw, count, types.as_ptr(), pointers.as_ptr()))
    }
}

#[test]
fn replays_keep_their_order_with_other_commands_and_are_recorded_once() {
    for profile in PROFILES {
        let printed = Child::new().env("PYROCLAST_PROFILE", profile).env("PYROCLAST_LOG", "debug").run(|_| {
            let cl = Session::open()?;
            let (step, value, commands) = (kernel(&cl, "step_by")?, cl.buffer(&[0_u32])?, Commands::new(&cl, &[0])?);
            (0..1100_u32).try_for_each(|n| commands.launch(&step, &[&value, &n]).map(drop))?;
            commands.finalize()?;
            for _ in 0..3 {
                cl.queue.launch(&step, &[&value, &7_u32], 1)?;
                commands.enqueue()?;
            }
            commands.release()?;
            assert_eq!(cl.queue.read(&value)?, [stepped(0, (0..3).flat_map(|_| [7].into_iter().chain(0..1100)))]);
            Ok(())
        });
        assert_eq!(printed.stderr.matches("commands for replay").count(), 2, "{}", printed.stderr);
    }
}

#[test]
fn replays_on_several_streams_keep_their_order() {
    Child::new().env("PYROCLAST_PROFILE", "late-streams").run(|_| {
        let cl = Session::open()?;
        let (step, value, commands) = (kernel(&cl, "step_by")?, cl.buffer(&[0_u32])?, Commands::new(&cl, &[0])?);
        (0..10_u32).try_for_each(|n| commands.launch(&step, &[&value, &n]).map(drop))?;
        commands.finalize()?;
        let (other, third) = (cl.queue(cl.device, 0)?, cl.queue(cl.device, 0)?);
        for _ in 0..3 {
            commands.enqueue()?;
            third.launch(&step, &[&value, &77_u32], 1)?;
            let queues = [other.raw()];
            check(call!(cl, c"clEnqueueCommandBufferKHR", 1_u32, queues.as_ptr(), commands.raw, 0_u32, NONE, NONE))?;
        }
        assert_eq!(other.read(&value)?, [stepped(0, (0..3).flat_map(|_| (0..10).chain([77]).chain(0..10)))]);
        commands.release()
    });
}

#[test]
fn a_replay_keeps_its_patterns_and_images() -> Result {
    let cl = Session::open()?;
    let (add, value, commands) = (kernel(&cl, "add_red")?, cl.buffer(&[0_u32])?, Commands::new(&cl, &[0])?);
    let image = cl.rgba8_image(CL_MEM_READ_ONLY, 1, &[[255, 0, 0, 0]])?;
    commands.fill(&value, 5)?;
    (0..10).try_for_each(|_| commands.launch(&add, &[&value, &image]).map(drop))?;
    commands.finalize()?;
    for _ in 0..3 {
        cl.queue.fill(&value, 99)?;
        commands.enqueue()?;
        assert_eq!(cl.queue.read(&value)?, [5 + 10 * 255]);
    }
    commands.release()
}

#[test]
fn an_update_changes_only_later_enqueues_and_is_all_or_nothing() -> Result {
    let cl = Session::open()?;
    let (step, value, commands) = (kernel(&cl, "step_by")?, cl.buffer(&[0_u32])?, Commands::new(&cl, &MUTABLE)?);
    let handles: Vec<_> = (0..10).map(|_| commands.launch(&step, &[&value, &1_u32])).collect::<Result<_>>()?;
    commands.finalize()?;
    let gate = cl.user_event()?;
    cl.queue.launch_after(&step, &[&value, &0_u32], 1, &[&gate])?;
    commands.enqueue()?;
    commands.update(&[(handles[9], 1, 2)])?;
    commands.enqueue()?;
    assert_eq!(commands.update(&[(handles[0], 1, 5), (handles[1], 2, 5)]).unwrap_err().code, CL_INVALID_ARG_INDEX);
    commands.enqueue()?;
    gate.set_status(CL_COMPLETE)?;
    let steps = [1, 2, 2].into_iter().flat_map(|last| [1; 9].into_iter().chain([last]));
    assert_eq!(cl.queue.read(&value)?, [stepped(0, steps)]);
    commands.release()
}

#[test]
fn only_a_mutable_buffer_waits_for_arguments() -> Result {
    let cl = Session::open()?;
    let (step, value) = (kernel(&cl, "step_by")?, cl.buffer(&[1_u32])?);
    let (fixed, commands) = (Commands::new(&cl, &[0])?, Commands::new(&cl, &MUTABLE)?);
    assert_eq!(fixed.launch(&step, &[&value]).unwrap_err().code, CL_INVALID_KERNEL_ARGS);
    let handle = commands.launch(&step, &[&value])?;
    commands.finalize()?;
    assert_eq!((commands.state()?, commands.enqueue().unwrap_err().code), (FINALIZED, CL_INVALID_OPERATION));
    commands.update(&[(handle, 1, 4)])?;
    commands.enqueue()?;
    assert_eq!((commands.state()?, cl.queue.read(&value)?), (EXECUTABLE, vec![7]));
    fixed.release().and(commands.release())
}

#[test]
fn each_enqueue_prints() {
    for length in [2_u32, 20] {
        let printed = Child::new().env("LENGTH", length.to_string()).run(|_| {
            let cl = Session::open()?;
            let (show, value, commands) = (kernel(&cl, "show")?, cl.buffer(&[0_u32])?, Commands::new(&cl, &[0])?);
            for n in 0..std::env::var("LENGTH").unwrap().parse().unwrap() {
                commands.fill(&value, n)?;
                commands.launch(&show, &[&value])?;
            }
            commands.finalize()?;
            commands.enqueue().and(commands.enqueue()).and(cl.queue.finish())
        });
        let wanted: String = (0..length).chain(0..length).map(|n| format!("[{n}]")).collect();
        assert!(printed.stdout.contains(&wanted), "{}", printed.stdout);
    }
}

#[test]
fn copies_of_pointers_see_the_memory_as_it_is_at_each_enqueue() {
    Child::new().env("PYROCLAST_PROFILE", DISCRETE_GPU).run(|_| {
        let cl = Session::open()?;
        let (step, commands) = (kernel(&cl, "step_by")?, Commands::new(&cl, &[0])?);
        let (shared, host) = (cl.allocate_pointer(Sharing::CoarseSvm, 4, 0)?, std::cell::Cell::new(1_u32));
        cl.with_mapped(shared, 1, |_: &mut [u32]| commands.copy_word(shared, host.as_ptr() as usize))??;
        step.set_arg(1, &2_u32).and(step.set_pointer(0, shared))?;
        commands.launch(&step, &[])?;
        commands.copy_word(host.as_ptr() as usize, shared)?;
        commands.finalize()?;
        commands.enqueue().and(commands.enqueue()).and(cl.queue.finish())?;
        assert_eq!(host.get(), stepped(1, [2, 2]));
        commands.release()
    });
}

#[test]
fn launches_are_replayed_together_only_once_they_are_known_to_be_short() {
    let log = watchdog::paced_log("", |cl| {
        let (mark, value) = (cl.build(watchdog::SOURCE, "")?.kernel("mark")?, cl.buffer(&[0_u32])?);
        let commands = Commands::new(cl, &[0])?;
        (0..10).try_for_each(|_| commands.launch(&mark, &[&value, &5_u32]).map(drop))?;
        commands.finalize()?;
        (0..12).try_for_each(|_| commands.enqueue().and_then(|()| cl.queue.finish()))
    });
    let Some(log) = log else { return };
    let (before, after) = log.split_once("recorded 10 commands for replay").expect("they are replayed in the end");
    assert_eq!(watchdog::submissions(before).first(), Some(&10));
    assert!(watchdog::submissions(after).is_empty());
}
