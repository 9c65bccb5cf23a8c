//! Reads, writes, copies, fills and mappings, on unified memory and through staging as on a discrete GPU.

use std::ptr::{null, null_mut};

use crate::harness::*;

/// Either side of the sizes at which transfers and copies change their method.
const SIZES: [usize; 5] = [1, 4099, (1 << 20) + 3, (4 << 20) + 21, (9 << 20) + 16];

fn on_both_kinds_of_memory(body: fn(&Session) -> Result) {
    for profile in PROFILES {
        Child::new().env("PYROCLAST_PROFILE", profile).run(|_| body(&Session::open()?));
    }
}

fn noise(size: usize) -> Vec<u8> {
    (0..size as u64).map(|index| (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8).collect()
}

#[test]
fn bytes_survive_a_write_a_copy_and_a_read() {
    on_both_kinds_of_memory(|cl| {
        for (size, offset) in SIZES.into_iter().flat_map(|size| [(size, 16), (size, 4), (size, 7)]) {
            let (data, first, second) = (noise(size), cl.allocate(size + 32)?, cl.buffer(&vec![0_u8; size + 32])?);
            cl.queue.write(&first, 0, &data)?;
            let (queue, from, to) = (cl.queue.raw(), first.raw(), second.raw());
            // SAFETY: the handles are live.
            check(unsafe { clEnqueueCopyBuffer(queue, from, to, 0, offset, size, 0, null(), null_mut()) })?;
            let expected = [&vec![0; offset][..], &data, &vec![0; 32 - offset]].concat();
            assert!(cl.queue.read(&second)? == expected, "{size} bytes at {offset}");
        }
        Ok(())
    });
}

#[test]
fn fills_touch_only_their_range() {
    on_both_kinds_of_memory(|cl| {
        for (length, bytes) in [1, 2, 4, 8, 16, 128].into_iter().flat_map(|n| [(n, 384), (n, 1 << 16), (n, 5 << 20)]) {
            let (pattern, offset) = (&noise(length + 1)[1..], 3 * length);
            let mut expected = vec![0_u8; offset + bytes + 40];
            let buffer = cl.buffer(&expected)?;
            let (queue, start) = (cl.queue.raw(), pattern.as_ptr().cast());
            // SAFETY: the pattern has this length.
            check(unsafe {
                clEnqueueFillBuffer(queue, buffer.raw(), start, length, offset, bytes, 0, null(), null_mut())
            })?;
            expected[offset..][..bytes].copy_from_slice(&pattern.repeat(bytes / length));
            assert!(cl.queue.read(&buffer)? == expected, "{bytes} bytes of a pattern of {length}");
        }
        Ok(())
    });
}

#[test]
fn rectangles_land_where_their_pitches_say() {
    on_both_kinds_of_memory(|cl| {
        for (region, row) in [([5, 3, 2], 9), ([7, 50, 3], 11), ([32, 40, 2], 48), ([1000, 700, 2], 1004)] {
            let (slice, origin) = (row * (region[1] + 2), [row - region[0], 1, 1]);
            let data = noise(region.iter().product());
            let mut expected = vec![0_u8; slice * (region[2] + 1)];
            let buffer = cl.buffer(&expected)?;
            let mut back = vec![0_u8; data.len()];
            let (queue, raw, zero, size) = (cl.queue.raw(), buffer.raw(), [0; 3], region.as_ptr());
            let (at, zero, from, to) = (origin.as_ptr(), zero.as_ptr(), data.as_ptr().cast(), back.as_mut_ptr().cast());
            // SAFETY: both vectors hold the packed region, and the second call blocks.
            unsafe {
                check(clEnqueueWriteBufferRect(
                    queue,
                    raw,
                    CL_FALSE,
                    at,
                    zero,
                    size,
                    row,
                    slice,
                    0,
                    0,
                    from,
                    0,
                    null(),
                    null_mut(),
                ))?;
                check(clEnqueueReadBufferRect(
                    queue,
                    raw,
                    CL_TRUE,
                    at,
                    zero,
                    size,
                    row,
                    slice,
                    0,
                    0,
                    to,
                    0,
                    null(),
                    null_mut(),
                ))?;
            }
            for (index, bytes) in data.chunks(region[0]).enumerate() {
                let start = origin[0] + (1 + index % region[1]) * row + (1 + index / region[1]) * slice;
                expected[start..][..bytes.len()].copy_from_slice(bytes);
            }
            assert!(back == data && cl.queue.read(&buffer)? == expected, "{region:?}");
        }
        Ok(())
    });
}

#[test]
fn a_write_sees_what_an_earlier_read_delivers() {
    on_both_kinds_of_memory(|cl| {
        for size in SIZES {
            let (from, to, mut relay) = (cl.buffer(&noise(size))?, cl.allocate::<u8>(size)?, vec![0_u8; size]);
            let (queue, host) = (cl.queue.raw(), relay.as_mut_ptr().cast());
            // SAFETY: `relay` has this size, and outlives the blocking read below.
            unsafe {
                check(clEnqueueReadBuffer(queue, from.raw(), CL_FALSE, 0, size, host, 0, null(), null_mut()))?;
                check(clEnqueueWriteBuffer(queue, to.raw(), CL_FALSE, 0, size, host, 0, null(), null_mut()))?;
            }
            assert!(cl.queue.read(&to)? == noise(size), "{size} bytes");
        }
        Ok(())
    });
}

#[test]
fn a_read_into_a_mapping_arrives_before_the_unmap() {
    on_both_kinds_of_memory(|cl| {
        let (from, mapped, copy) = (cl.buffer(&noise(512))?, cl.buffer(&[1_u8; 1024])?, cl.allocate::<u8>(1024)?);
        let (queue, part) = (cl.queue.raw(), mapped.sub_buffer(256..1024)?);
        // SAFETY: the mapping has the size of the read.
        unsafe {
            let map = |status| {
                clEnqueueMapBuffer(queue, part.raw(), CL_TRUE, CL_MAP_WRITE, 128, 512, 0, null(), null_mut(), status)
            };
            let host = create(map)?;
            assert_eq!(host.cast::<[u8; 512]>().read(), [1; 512]);
            check(clEnqueueReadBuffer(queue, from.raw(), CL_FALSE, 0, 512, host, 0, null(), null_mut()))?;
            check(clEnqueueUnmapMemObject(queue, part.raw(), host, 0, null(), null_mut()))?;
        }
        cl.queue.copy(&mapped, &copy)?;
        assert_eq!(cl.queue.read(&copy)?, [&[1; 384][..], &noise(512), &[1; 128]].concat());
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU with 48 GiB of memory"]
fn a_buffer_of_ten_gibibytes_is_filled_computed_and_copied() -> Result {
    const COUNT: usize = 10 << 28;
    let cl = Session::open()?;
    let source = "kernel void mark(global uint *p) { p[get_global_id(0)] += get_global_id(0) / 3; }
        kernel void count(global const uint *p, global uint *wrong) {
            if (p[get_global_id(0)] != 5 + (uint)(get_global_id(0) / 3)) atomic_inc(wrong);
        }";
    let (program, wrong) = (cl.build(source, "")?, cl.buffer(&[0_u32])?);
    let (first, second) = (cl.allocate::<u32>(COUNT)?, cl.allocate::<u32>(COUNT)?);
    cl.queue.fill(&first, 5)?;
    cl.queue.launch(&program.kernel("mark")?, &[&first], COUNT)?;
    cl.queue.copy(&first, &second)?;
    cl.queue.launch(&program.kernel("count")?, &[&second, &wrong], COUNT)?;
    let mut last = [0];
    cl.queue.read_into(&second, COUNT - 1, &mut last)?;
    assert_eq!((cl.queue.read(&wrong)?, last), (vec![0], [5 + (COUNT as u32 - 1) / 3]));
    Ok(())
}

#[test]
fn a_pinned_mapping_is_ordered_with_its_transfers_and_takes_any_pitch() {
    on_both_kinds_of_memory(|cl| {
        let pixels: Vec<_> = (0..6).map(|n| [n, 10 + n, 20 + n, 30 + n]).collect();
        let (queue, image, copy) = (cl.queue.raw(), cl.rgba8_image(CL_MEM_READ_ONLY, 2, &pixels)?, cl.allocate(32)?);
        // SAFETY: the handles are live, and the mapping has room for three rows at this pitch.
        let pinned = unsafe {
            let flags = CL_MEM_ALLOC_HOST_PTR;
            let pinned =
                Memory::from_raw(create(|status| clCreateBuffer(cl.context.raw(), flags, 32, null_mut(), status))?);
            let pinned = Buffer::new(pinned, 32);
            cl.queue.fill(&pinned, 99_u8)?;
            let (memory, none) = (pinned.raw(), null_mut());
            let start = create(|status| {
                clEnqueueMapBuffer(queue, memory, CL_FALSE, CL_MAP_WRITE, 0, 32, 0, null(), none, status)
            })?;
            let (origin, region) = ([0; 3], [2, 3, 1]);
            check(clEnqueueReadImage(
                queue,
                image.raw(),
                CL_FALSE,
                origin.as_ptr(),
                region.as_ptr(),
                11,
                0,
                start,
                0,
                null(),
                none,
            ))?;
            check(clEnqueueWriteBuffer(queue, copy.raw(), CL_FALSE, 0, 32, start, 0, null(), none))?;
            check(clEnqueueUnmapMemObject(queue, memory, start, 0, null(), none))?;
            pinned
        };
        let expected: Vec<_> =
            pixels.chunks(2).flat_map(|row| [row.as_flattened(), &[99; 3]].concat()).take(32).collect();
        assert_eq!([cl.queue.read(&pinned)?, cl.queue.read::<u8>(&copy)?], [&expected[..]; 2]);
        Ok(())
    });
}
