//! Long work reaches the device in several submissions, and short work does not.

use crate::harness::*;

/// Each work-item adds its own number, so one that runs twice, never or with the wrong ids shows.
pub const SOURCE: &str = "
    kernel void mark(global uint *v, uint rounds) {
        size_t i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
        uint sum = get_group_id(0) - get_global_id(0) / 16;
        for (uint round = 0; round < rounds; round++) sum = sum * 3 + v[i] % 1;
        v[i] += i + sum;
    }";

/// How many submissions the batches in this part of the log were cut into.
pub fn submissions(log: &str) -> Vec<u32> {
    let count = |line: &str| line.split_once("goes to the device in ")?.1.split(' ').next()?.parse().ok();
    log.lines().filter_map(count).collect()
}

/// `None` where the device is not paced.
pub fn paced_log(profile: &str, body: impl FnOnce(&Session) -> Result) -> Option<String> {
    let child = Child::new().env("PYROCLAST_PROFILE", profile).env("PYROCLAST_LOG", "debug");
    let printed = child.run(|_| {
        let cl = Session::open()?;
        println!("{}", cl.device.info_string(CL_DRIVER_VERSION)?);
        body(&cl)
    });
    (!printed.stdout.contains("CUDA")).then_some(printed.stderr)
}

#[test]
fn a_launch_is_sliced_until_its_like_is_known_to_be_short() {
    const GLOBAL: [usize; 3] = [520, 303, 7];
    for profile in ["", DISCRETE_GPU, "no-timestamps"] {
        let log = paced_log(profile, |cl| {
            let (mark, count) = (cl.build(SOURCE, "-cl-std=CL3.0")?.kernel("mark")?, GLOBAL.iter().product());
            let values = cl.buffer(&vec![0_u32; count])?;
            let launches = [[2_u32].as_slice(), &[3; 8], &[2], &[40]];
            for rounds in launches {
                eprintln!("next");
                for rounds in rounds {
                    cl.queue.launch(&mark, &[&values, rounds], Range::new(GLOBAL, [16, 4, 2]))?;
                    cl.queue.finish()?;
                }
            }
            assert!(cl.queue.read(&values)?.into_iter().eq((0..count as u32).map(|index| index * 11)));
            Ok(())
        });
        let Some(log) = log else { return };
        let cut: Vec<u32> = log.split("next\n").skip(1).map(|part| submissions(part).iter().sum()).collect();
        assert!(cut[0] > 1 && cut[2] < cut[0] && cut[3] >= cut[0], "{cut:?} with {profile:?}");
    }
}

#[test]
fn commands_are_timed_on_a_device_without_timestamps() {
    Child::new().env("PYROCLAST_PROFILE", "no-timestamps").run(|_| {
        let cl = Session::open()?;
        let (mark, values) = (cl.build(SOURCE, "")?.kernel("mark")?, cl.buffer(&[0_u32; 64])?);
        let queue = cl.context.queue(cl.device, CL_QUEUE_PROFILING_ENABLE)?;
        let events = [(); 3].map(|()| queue.launch_after(&mark, &[&values, &999_u32], 64, &[]));
        queue.finish()?;
        let mut latest = 0;
        for event in events {
            let event = event?;
            let [submitted, started, ended] =
                [CL_PROFILING_COMMAND_SUBMIT, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END]
                    .map(|name| event.time(name));
            let (started, ended) = (started?, ended?);
            assert!(submitted?.max(latest) <= started && started < ended);
            latest = ended;
        }
        Ok(())
    });
}
