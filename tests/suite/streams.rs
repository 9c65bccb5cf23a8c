//! Queues on separate streams of one device. With `late-streams`, a stream runs nothing until that is needed, so a
//! missing wait gives a wrong result, and a needless one shows as work that has run.

use std::ptr::null_mut;

use crate::harness::*;

/// The launches of each kernel do not commute, so the result shows their order.
const SOURCE: &str = "
    kernel void step_by(global uint *v, uint n) { *v = *v * 10 + n; }
    kernel void step_before(global uint *end, uint n) { end[-1] = end[-1] * 10 + n; }
    kernel void step_from(global uint *v, global const uint *n) { *v = *v * 10 + *n; }
    kernel void step_hidden(ulong v, uint n) { *(global uint *)v = *(global uint *)v * 10 + n; }";

struct TwoQueues {
    cl: Session,
    program: Program,
    first: Queue,
    second: Queue,
}

fn on_two_streams(body: fn(&TwoQueues) -> Result) {
    for profile in ["late-streams", DISCRETE_GPU] {
        Child::new().env("PYROCLAST_PROFILE", profile).run(|_| {
            let cl = Session::open()?;
            let (first, second) =
                (cl.queue(cl.device, CL_QUEUE_PROFILING_ENABLE)?, cl.queue(cl.device, CL_QUEUE_PROFILING_ENABLE)?);
            body(&TwoQueues { program: cl.build(SOURCE, "")?, cl, first, second })
        });
    }
}

impl TwoQueues {
    /// 256 bytes of zeros, which the host can watch.
    fn watched(&self) -> Result<usize> {
        let address = self.cl.allocate_pointer(Sharing::Host, 256, 0)?;
        self.cl.write_pointer(address, &[0_u8; 256]).map(|()| address)
    }

    fn on_pointer(&self, queue: &Queue, name: &str, address: usize, step: u32) -> Result {
        let kernel = self.program.kernel(name)?;
        kernel.set_args(&[&self.cl.allocate::<u32>(1)?, &step])?;
        kernel.set_pointer(0, address)?;
        queue.launch(&kernel, &[], 1)
    }

    fn hidden(&self, queue: &Queue, address: usize, step: u32, after: &[&Event]) -> Result<Event> {
        queue.launch_after(&self.program.kernel("step_hidden")?, &[&(address as u64), &step], 1, after)
    }
}

fn peek(address: usize) -> u32 {
    // SAFETY: it is a host allocation, and each stream has either finished with it or not begun.
    unsafe { (address as *const u32).read_volatile() }
}

#[test]
fn independent_queues_do_not_wait_for_each_other() {
    on_two_streams(|two @ TwoQueues { cl, first, second, .. }| {
        let (own, other, hidden, shared) = (two.watched()?, two.watched()?, two.watched()?, cl.allocate(1)?);
        second.write(&shared, 0, &[1_u32])?;
        let (step_from, large, words) = (two.program.kernel("step_from")?, cl.allocate(1 << 20)?, vec![7_u32; 1 << 20]);
        step_from.set_args(&[&shared, &shared])?;
        for (queue, address) in [(first, own), (second, other)] {
            step_from.set_pointer(0, address)?;
            queue.launch(&step_from, &[], 1)?;
        }
        two.hidden(second, hidden, 2, &[])?;
        second.write(&large, 0, &words)?;
        assert_eq!(second.read(&large)?, words);
        assert_eq!([own, other, hidden].map(peek), [0, 1, 2]);
        first.finish()?;
        assert_eq!(peek(own), 1);
        Ok(())
    });
}

#[test]
fn commands_that_conflict_keep_their_order_without_events() {
    on_two_streams(|two @ TwoQueues { cl, first, second, .. }| {
        let (step_by, step_from) = (two.program.kernel("step_by")?, two.program.kernel("step_from")?);
        let (value, copy, large) = (cl.buffer(&[1_u32])?, cl.buffer(&[0_u32])?, cl.buffer(&vec![0_u32; 1 << 20])?);
        first.launch(&step_by, &[&value, &2_u32], 1)?;
        second.launch(&step_by, &[&value, &3_u32], 1)?;
        first.launch(&step_from, &[&copy, &value], 1)?;
        second.launch(&step_by, &[&value, &4_u32], 1)?;
        second.launch(&step_from, &[&large, &value], 1)?;
        second.finish()?;
        assert_eq!([first.read(&value)?[0], first.read(&copy)?[0], first.read(&large)?[0]], [1234, 123, 1234]);
        Ok(())
    });
}

#[test]
fn a_pointer_past_the_end_of_an_allocation_is_not_taken_for_the_next() {
    on_two_streams(|two @ TwoQueues { first, second, .. }| {
        let neighbours = [two.watched()?, two.watched()?, two.watched()?];
        for address in neighbours {
            two.on_pointer(first, "step_by", address + 252, 1)?;
            two.on_pointer(second, "step_by", address + 252, 2)?;
            two.on_pointer(second, "step_before", address + 256, 3)?;
            assert_eq!(two.cl.pointer_info::<usize>(address + 256, CL_MEM_ALLOC_BASE_PTR_INTEL)?, 0);
        }
        second.finish()?;
        assert_eq!(neighbours.map(|address| peek(address + 252)), [123; 3]);
        Ok(())
    });
}

#[test]
fn events_order_what_the_driver_cannot_see() {
    on_two_streams(|two @ TwoQueues { first, second, .. }| {
        let value = two.watched()?;
        let mut events = vec![two.hidden(first, value, 1, &[])?];
        events.push(two.hidden(second, value, 2, &[&events[0]])?);
        events.push(two.hidden(first, value, 3, &[&events[1]])?);
        // SAFETY: the queue and the event are live.
        check(unsafe { clEnqueueBarrierWithWaitList(second.raw(), 1, &events[2].raw(), null_mut()) })?;
        events.push(two.hidden(second, value, 4, &[])?);
        events[3].wait()?;
        assert_eq!(peek(value), 1234);
        // Only a complete event has its times.
        let times = events
            .iter()
            .flat_map(|event| [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END].map(|name| event.time(name)));
        assert!(times.collect::<Result<Vec<_>>>()?.is_sorted());
        Ok(())
    });
}

#[test]
fn a_new_buffer_has_its_contents_for_a_kernel_that_finds_it_by_address() {
    on_two_streams(|two @ TwoQueues { cl, first, second, .. }| {
        let (private_address, device_address) = ([0x5000, 1, 0], 0x5001);
        for queue in [first, second] {
            let mut contents = 1_u32;
            // SAFETY: the list ends with 0, and the contents have this size.
            let memory = unsafe {
                let (properties, contents) = (private_address.as_ptr(), (&raw mut contents).cast());
                Memory::from_raw(create(|status| {
                    clCreateBufferWithProperties(
                        cl.context.raw(),
                        properties,
                        CL_MEM_COPY_HOST_PTR,
                        4,
                        contents,
                        status,
                    )
                })?)
            };
            let buffer = Buffer::<u32>::new(memory, 1);
            two.hidden(queue, buffer.info(device_address)?, 2, &[])?;
            assert_eq!(queue.read(&buffer)?, [12]);
        }
        Ok(())
    });
}
