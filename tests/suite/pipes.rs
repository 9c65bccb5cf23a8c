//! Pipes.

use std::ptr::null;

use crate::harness::*;

const SOURCE: &str = include_str!("../ptx/pipes.cl");

pub fn pipe(cl: &Session, packet_bytes: u32, capacity: u32) -> Result<Memory> {
    // SAFETY: the context is live, there are no properties, and the new reference passes to the wrapper.
    unsafe {
        create(|status| clCreatePipe(cl.raw(), 0, packet_bytes, capacity, null(), status))
            .map(|raw| Memory::from_raw(raw))
    }
}

#[test]
fn each_packet_that_finds_room_arrives_once_as_the_ring_wraps() -> Result {
    let cl = Session::open()?;
    for program in in_every_form(&cl, SOURCE, "-cl-std=CL3.0")? {
        let (pipe, produce, consume) = (pipe(&cl, 8, 700)?, program.kernel("produce")?, program.kernel("consume")?);
        for items in [500, 4096, 700] {
            let (count, seen) = (cl.buffer(&[0_u32])?, cl.buffer(&vec![0_u32; items])?);
            cl.queue.launch(&produce, &[&pipe, &count], items)?;
            cl.queue.launch(&consume, &[&pipe, &seen], 2048)?;
            let (seen, passed) = (cl.queue.read(&seen)?, items.min(700));
            assert_eq!(cl.queue.read(&count)?, [passed as u32]);
            assert_eq!(
                [0, 1].map(|times| seen.iter().filter(|&&seen| seen == times).count()),
                [items - passed, passed]
            );
        }
    }
    Ok(())
}

#[test]
fn the_packets_of_a_group_stay_in_order() -> Result {
    let cl = Session::open()?;
    let program = cl.build(SOURCE, "-cl-std=CL3.0")?;
    let (pipe, out, range) = (pipe(&cl, 4, 1024)?, cl.buffer(&[0_u32; 1024])?, Range::new([1024], [64]));
    cl.queue.launch(&program.kernel("produce_in_groups")?, &[&pipe], range)?;
    cl.queue.launch(&program.kernel("consume_in_sub_groups")?, &[&pipe, &out], range)?;
    let mut words = cl.queue.read(&out)?;
    assert!(words.chunks(4).all(|run| run.windows(2).all(|pair| pair[1] == pair[0] + 1)), "{words:?}");
    words.sort_unstable();
    assert!(words.into_iter().eq(0..1024));
    Ok(())
}

#[test]
fn what_does_not_fit_is_refused() -> Result {
    let cl = Session::open()?;
    let (kernel, results) = (cl.build(SOURCE, "-cl-std=CL3.0")?.kernel("refusals")?, cl.buffer(&[9_i32; 7])?);
    cl.queue.launch(&kernel, &[&pipe(&cl, 4, 3000)?, &results], 1)?;
    assert_eq!(cl.queue.read(&results)?, [3000, 0, 0, 0, -1, -1, 3000]);
    // The kernel's packets are larger than this pipe's.
    cl.queue.launch(&kernel, &[&pipe(&cl, 2, 5)?, &results], 1)?;
    assert_eq!(cl.queue.read(&results)?, [5, 0, 0, -1, -1, -1, 0]);

    let (queue, unmappable, none) = (cl.queue.raw(), pipe(&cl, 4, 1)?, std::ptr::null_mut());
    // SAFETY: the handles are live, and no mapping results.
    let mapped = create(|status| unsafe {
        clEnqueueMapBuffer(queue, unmappable.raw(), CL_TRUE, CL_MAP_READ, 0, 4, 0, null(), none, status)
    });
    assert_eq!(mapped.unwrap_err().code, CL_INVALID_MEM_OBJECT);
    assert_eq!(kernel.set_arg(0, &results).unwrap_err().code, CL_INVALID_MEM_OBJECT);
    assert_eq!(kernel.set_arg(1, &pipe(&cl, 4, 1)?).unwrap_err().code, CL_INVALID_MEM_OBJECT);
    assert_eq!(
        [(0, 1), (4, 0), (u32::MAX, 1)].map(|(size, count)| pipe(&cl, size, count).unwrap_err().code),
        [CL_INVALID_PIPE_SIZE; 3]
    );
    assert_eq!(pipe(&cl, 4, u32::MAX).unwrap_err().code, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    Ok(())
}
