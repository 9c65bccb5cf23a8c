//! Shared allocations that move between host and device. Where a device leaves them in place, the results are the same.

use std::io::{Read, Seek, Write};

use crate::cuda::{Mock, lines};
use crate::harness::*;

const COUNT: usize = 1 << 20;
const BYTES: usize = 4 * COUNT;

const SOURCE: &str = "
    kernel void count(global uint *v) { v[get_global_id(0)]++; }
    kernel void follow(global const ulong *address) { ((global uint *)*address)[get_global_id(0)]++; }
    kernel void poll(global volatile uint *v) { for (uint i = 0; i < 10 && !v[0]; i++) {} }";

fn shared(cl: &Session) -> Result<(usize, impl Fn() -> &'static mut [u32] + Copy + use<>)> {
    let address = cl.allocate_pointer(Sharing::Shared, BYTES, 0)?;
    // SAFETY: the allocation has this size, and the tests use it only while the device does not.
    Ok((address, move || unsafe { std::slice::from_raw_parts_mut(address as *mut u32, COUNT) }))
}

fn launch(cl: &Session, name: &str, address: usize, times: usize) -> Result {
    let kernel = cl.build(SOURCE, "")?.kernel(name)?;
    kernel.set_pointer(0, address)?;
    (0..times).try_for_each(|_| cl.queue.launch(&kernel, &[], COUNT)).and_then(|()| cl.queue.finish())
}

/// Makes this process one that may not have a `userfaultfd`.
fn refuse_userfaultfd() {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_userfaultfd as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program is whole, and is copied.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program), 0);
    }
}

/// The moves of the tests' allocations, as the mock saw them: `>` to the device, and `<` back.
fn moves(trace: &str) -> String {
    let arrow = |line: &str| if line.starts_with("un") { '<' } else { '>' };
    lines(trace, "").into_iter().filter(|line| line.ends_with(&format!("mapped: {}", 6 << 20))).map(arrow).collect()
}

fn prefetch_and_touch(cl: &Session) -> Result {
    let (address, words) = shared(cl)?;
    words().fill(1);
    for round in 1..=3 {
        (0..2).try_for_each(|_| cl.migrate_pointer(address, BYTES, 0))?;
        cl.fill_pointer(address, 10 * round, 4)?;
        assert_eq!(cl.read_pointer::<u32>(address + 12, 2)?, [10 * round, round]);
        std::thread::scope(|scope| {
            for part in words().chunks_mut(COUNT / 4) {
                scope.spawn(|| part.iter_mut().for_each(|word| *word += 1));
            }
        });
        assert!(words()[..4] == [10 * round + 1; 4] && words()[4..].iter().all(|&word| word == round + 1));
    }
    cl.migrate_pointer(address, 64, 0)?;
    cl.migrate_pointer(address, BYTES, 0)?;
    cl.migrate_pointer(address, BYTES, CL_MIGRATE_MEM_OBJECT_HOST)?;
    cl.migrate_pointer(address, BYTES, 0)?;
    cl.free_pointer(address).and_then(|()| cl.queue.finish())?;
    shared(cl).map(|(_, words)| words().fill(7))
}

/// Gives what was printed with a `userfaultfd`, where the process may have one, and without.
fn prefetch_in_both_ways(child: impl Fn() -> Child) -> [String; 2] {
    ["allowed", "refused"].map(|way| {
        let body = |way: Vec<u8>| {
            if way == b"refused" {
                refuse_userfaultfd();
            }
            prefetch_and_touch(&Session::open()?)
        };
        child().input(|| Ok(way.into())).expect("the input is given").run(body).stderr
    })
}

#[test]
fn prefetched_memory_comes_back_whole_when_the_host_touches_it() {
    prefetch_in_both_ways(Child::new);
}

#[test]
fn on_the_mock_a_prefetch_moves_memory_once() {
    let mock = Mock::new();
    assert_eq!(prefetch_in_both_ways(|| mock.child()).map(|trace| moves(&trace)), ["><><><><><"; 2]);
}

/// Counts in it, and has system calls copy it out and in again.
fn launch_and_call_the_system(cl: &Session, runs_kernels: bool) -> Result {
    let ((address, words), table) = (shared(cl)?, cl.allocate_pointer(Sharing::Host, 8, 0)?);
    let mut file = tempfile::tempfile().expect("a temporary file");
    cl.write_pointer(table, &[address])?;
    words().fill(5);
    launch(cl, "count", address, 10)?;
    file.write_all(bytemuck::cast_slice(words())).and_then(|()| file.rewind()).expect("the system reads it");
    launch(cl, "follow", table, 40)?;
    assert!(words().iter().all(|&word| word == if runs_kernels { 55 } else { 5 }));
    launch(cl, "count", address, 10)?;
    file.read_exact(bytemuck::cast_slice_mut(words())).expect("the system writes it");
    assert!(words().iter().all(|&word| word == if runs_kernels { 15 } else { 5 }));
    Ok(())
}

#[test]
fn system_calls_work_on_memory_that_kernels_keep_using() -> Result {
    launch_and_call_the_system(&Session::open()?, true)
}

#[test]
fn on_the_mock_memory_moves_unasked_where_system_calls_keep_working() {
    let printed =
        Mock::new().child().env("PYROCLAST_LOG", "1").run(|_| launch_and_call_the_system(&Session::open()?, false));
    assert_eq!(moves(&printed.stderr), if printed.stderr.contains("no userfaultfd") { "" } else { "><><><" });
}

#[test]
fn on_the_mock_memory_is_not_moved_unasked_where_system_calls_would_fail() {
    let printed = Mock::new().child().run(|_| {
        refuse_userfaultfd();
        launch_and_call_the_system(&Session::open()?, false)
    });
    assert_eq!(moves(&printed.stderr), "");
}

#[test]
fn memory_comes_back_for_a_fork_and_for_good_before_a_kernel_that_may_wait_for_the_host() {
    let printed = Mock::new().child().run(|_| {
        let cl = Session::open()?;
        let (address, words) = shared(&cl)?;
        cl.migrate_pointer(address, BYTES, 0).and_then(|()| cl.fill_pointer(address, 9, COUNT))?;
        cl.queue.finish()?;
        let mut status = 0;
        // SAFETY: the child only reads memory, and ends.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(words()[77] as i32),
                child => libc::waitpid(child, &mut status, 0),
            }
        };
        assert_eq!(libc::WEXITSTATUS(status), 9);
        cl.migrate_pointer(address, BYTES, 0).and_then(|()| cl.queue.finish())?;
        launch(&cl, "poll", cl.allocate_pointer(Sharing::Host, 4, 0)?, 1)?;
        cl.migrate_pointer(address, BYTES, 0).and_then(|()| cl.queue.finish())
    });
    assert_eq!(moves(&printed.stderr), "><><");
}

#[test]
fn a_fault_elsewhere_still_reaches_the_applications_handler() {
    extern "C" fn handler(_: libc::c_int) {
        // SAFETY: the calls are safe in a handler.
        unsafe { libc::_exit((libc::write(1, c"handled".as_ptr().cast(), 7) != 7).into()) }
    }
    let printed = Mock::new().child().run(|_| {
        refuse_userfaultfd();
        let cl = Session::open()?;
        // SAFETY: the handler ends the process.
        unsafe { libc::signal(libc::SIGSEGV, handler as *const () as usize) };
        let (address, words) = shared(&cl)?;
        cl.migrate_pointer(address, BYTES, 0).and_then(|()| cl.queue.finish())?;
        words()[0] = 1;
        // SAFETY: the page is mapped, and the handler takes the fault.
        unsafe { (cl.allocate_pointer(Sharing::Device, 4, 0)? as *mut u32).write_volatile(1) };
        Ok(())
    });
    assert!(printed.stdout.ends_with("handled") && moves(&printed.stderr) == "><");
}
