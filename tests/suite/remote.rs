//! Devices behind servers of PoCL-Remote.

use crate::harness::*;

#[test]
#[ignore = "tests/cluster/run starts the servers"]
fn one_context_passes_a_buffer_between_two_servers() -> Result {
    let devices = Platform::all()?[0].devices()?;
    assert_eq!(devices.len(), 2);
    let cl = Session::on_all(&devices)?;
    let queues = [cl.context.queue(devices[0], 0)?, cl.context.queue(devices[1], 0)?];
    let program = cl.build(
        "kernel void advance(global uint *v, uint n) { v[get_global_id(0)] = v[get_global_id(0)] * 3 + n; }",
        "",
    )?;
    let (kernel, values) = (program.kernel("advance")?, cl.buffer(&INPUT[..])?);
    let mut last = None;
    for step in 0..6_u32 {
        let after = Vec::from_iter(&last);
        last = Some(queues[step as usize % 2].launch_after(&kernel, &[&values, &step], INPUT.len(), &after)?);
    }
    last.iter().try_for_each(Event::wait)?;
    let expected = INPUT.iter().map(|&word| (0..6).fold(word, |word, step| word.wrapping_mul(3).wrapping_add(step)));
    assert_words(&queues[0].read(&values)?, &expected.collect::<Vec<_>>());
    Ok(())
}
