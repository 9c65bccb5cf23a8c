//! Creating images, and moving their pixels without kernels.

use super::*;

const SHAPES: [(cl_mem_object_type, [usize; 3]); 5] = [
    (CL_MEM_OBJECT_IMAGE1D, [9, 1, 1]),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, [9, 5, 1]),
    (CL_MEM_OBJECT_IMAGE2D, [9, 5, 1]),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, [9, 5, 4]),
    (CL_MEM_OBJECT_IMAGE3D, [9, 5, 4]),
];

/// A box that touches no side of the image, as far as there is room.
fn inner(size: [usize; 3]) -> ([usize; 3], [usize; 3]) {
    (size.map(|length| usize::from(length > 1)), size.map(|length| length.saturating_sub(2).max(1)))
}

/// The index of each pixel of a box, in an image of this size.
fn indices([width, height, _]: [usize; 3], [x, y, z]: [usize; 3], region: [usize; 3]) -> Vec<u32> {
    let rows = (z..z + region[2]).flat_map(|z| (y..y + region[1]).map(move |y| (z * height + y) * width + x));
    rows.flat_map(|start| start as u32..(start + region[0]) as u32).collect()
}

fn copy(cl: &Session, from: (&Image, [usize; 3]), to: (&Image, [usize; 3]), region: [usize; 3]) -> Result {
    let (queue, source, destination) = (cl.queue.raw(), from.0.memory.raw(), to.0.memory.raw());
    let (from, to, region) = (from.1.as_ptr(), to.1.as_ptr(), region.as_ptr());
    // SAFETY: the driver reads the arrays during the call.
    check(unsafe { clEnqueueCopyImage(queue, source, destination, from, to, region, 0, null(), null_mut()) })
}

#[test]
fn boxes_are_read_and_filled_in_every_shape() -> Result {
    let cl = Session::open()?;
    for (kind, size) in SHAPES {
        let (image, (origin, region)) = (Spec::new(kind, WORDS, size).holding(&cl, &counting(size))?, inner(size));
        let inside = indices(size, origin, region);
        assert_eq!(image.read_box::<u32>(&cl.queue, origin, region)?, inside);
        image.fill(&cl.queue, [777_u32; 4], origin, region)?;
        let filled = counting(size).into_iter().map(|index| if inside.contains(&index) { 777 } else { index });
        assert_eq!(image.read::<u32>(&cl.queue)?, filled.collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn copies_go_between_any_two_shapes() -> Result {
    let cl = Session::open()?;
    for ((from_kind, from_size), (to_kind, to_size)) in SHAPES.into_iter().flat_map(|from| SHAPES.map(|to| (from, to)))
    {
        let from = Spec::new(from_kind, WORDS, from_size).holding(&cl, &counting(from_size))?;
        let to = Spec::new(to_kind, WORDS, to_size).create(&cl)?;
        let (origin, region) = inner(std::array::from_fn(|axis| from_size[axis].min(to_size[axis])));
        copy(&cl, (&from, origin), (&to, [2, 0, 0]), region)?;
        assert_eq!(to.read_box::<u32>(&cl.queue, [2, 0, 0], region)?, indices(from_size, origin, region));
    }
    Ok(())
}

#[test]
fn a_buffer_offset_need_not_be_aligned_to_a_pixel() -> Result {
    let cl = Session::open()?;
    let (bytes, size): (Vec<u8>, _) = ((0..64).collect(), [3, 4, 1]);
    let (from, to, image) = (cl.buffer(&bytes)?, cl.buffer(&[0_u8; 50])?, Spec::plane(RGBA8, 3, 4).create(&cl)?);
    let (queue, raw, origin, region) = (cl.queue.raw(), image.memory.raw(), [0; 3].as_ptr(), size.as_ptr());
    // SAFETY: the driver reads the arrays during the calls.
    unsafe {
        check(clEnqueueCopyBufferToImage(queue, from.raw(), raw, 5, origin, region, 0, null(), null_mut()))?;
        check(clEnqueueCopyImageToBuffer(queue, raw, to.raw(), origin, region, 2, 0, null(), null_mut()))?;
    }
    assert_eq!(image.read::<u8>(&cl.queue)?, bytes[5..53]);
    assert_eq!(cl.queue.read(&to)?[2..], bytes[5..53]);
    Ok(())
}

#[test]
fn a_large_image_travels_in_pieces() -> Result {
    let (cl, size) = (Session::open()?, [301, 200, 9]);
    let image = Spec::new(CL_MEM_OBJECT_IMAGE3D, WORDS, size).holding(&cl, &counting(size))?;
    let (origin, region) = inner(size);
    assert!(image.read_box::<u32>(&cl.queue, origin, region)? == indices(size, origin, region));
    Ok(())
}

#[test]
fn a_mapping_is_in_the_applications_memory_at_its_pitches() -> Result {
    let (cl, mut host) = (Session::open()?, counting([6, 4, 2]));
    let spec = Spec::new(CL_MEM_OBJECT_IMAGE3D, WORDS, [4, 3, 2]);
    // SAFETY: the vector outlives the image, and is touched only through the mapping.
    let image = unsafe {
        Spec { flags: CL_MEM_USE_HOST_PTR, pitches: [24, 96], ..spec }.create_from(&cl, host.as_mut_ptr().cast())
    }?;
    image.fill(&cl.queue, [500_u32; 4], [1, 1, 1], [1; 3])?;
    let (queue, raw, mut pitches, mut pixel) = (cl.queue.raw(), image.memory.raw(), [0; 2], null_mut());
    let ([row, slice], origin, region) = (pitches.each_mut(), [1; 3].as_ptr(), [2, 2, 1].as_ptr());
    let flags = CL_MAP_READ | CL_MAP_WRITE;
    // SAFETY: the mapping holds the region, and is not used once it is unmapped.
    unsafe {
        create(|status| {
            pixel =
                clEnqueueMapImage(queue, raw, CL_TRUE, flags, origin, region, row, slice, 0, null(), null_mut(), status)
        })?;
        *pixel.cast::<u32>() += 1;
        check(clEnqueueUnmapMemObject(queue, raw, pixel, 0, null(), null_mut()))?;
    }
    assert_eq!((pixel.addr() - host.as_ptr().addr(), pitches), (4 + 24 + 96, [24, 96]));
    assert_eq!(image.read_box::<u32>(&cl.queue, [0, 1, 1], [4, 2, 1])?, [30, 501, 32, 33, 36, 37, 38, 39]);
    Ok(())
}

#[test]
fn an_image_follows_its_commands_from_device_to_device() -> Result {
    let (devices, size) = (Device::first()?.platform()?.devices()?, [9, 5, 4]);
    let context = Context::new(&devices)?;
    let queues = devices.iter().map(|&device| context.queue(device, 0)).collect::<Result<Vec<_>>>()?;
    let image = Spec::new(CL_MEM_OBJECT_IMAGE3D, WORDS, size).holding(&context, &counting(size))?;
    let (origin, region) = inner(size);
    image.fill(&queues[queues.len() - 1], [7_u32; 4], origin, region)?;
    queues[queues.len() - 1].finish()?;
    let inside = indices(size, origin, region);
    let filled = counting(size).into_iter().map(|index| if inside.contains(&index) { 7 } else { index });
    assert_eq!(image.read::<u32>(&queues[0])?, filled.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn bad_images_are_refused_with_a_reason() -> Result {
    let cl = Session::open()?;
    let (widest, buffer) = (cl.device.info::<usize>(CL_DEVICE_IMAGE2D_MAX_WIDTH)?, cl.allocate::<u32>(15)?);
    let plain = Spec::plane(RGBA8, 4, 4);
    let cases = [
        (Spec::plane((CL_BGRA, CL_FLOAT), 4, 4), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "no format has"),
        (Spec::plane((CL_RGB, CL_UNORM_SHORT_555), 4, 4), CL_IMAGE_FORMAT_NOT_SUPPORTED, "not supported"),
        (Spec::plane((CL_sRGBA, CL_UNORM_INT8), 4, 4), CL_IMAGE_FORMAT_NOT_SUPPORTED, "these flags"),
        (Spec::plane(RGBA8, widest + 1, 1), CL_INVALID_IMAGE_SIZE, "beyond the limit"),
        (Spec::plane(RGBA8, 4, 0), CL_INVALID_IMAGE_SIZE, "empty"),
        (Spec { pitches: [32, 0], ..plain }, CL_INVALID_IMAGE_DESCRIPTOR, "without a host pointer"),
        (Spec { kind: CL_MEM_OBJECT_BUFFER, ..plain }, CL_INVALID_IMAGE_DESCRIPTOR, "no type of image"),
        (Spec { flags: CL_MEM_USE_HOST_PTR, ..plain }, CL_INVALID_HOST_PTR, "host pointer"),
        (Spec { parent: Some(&buffer), ..plain }, CL_INVALID_IMAGE_SIZE, "its buffer has 60"),
        (Spec { parent: Some(&buffer), pitches: [18, 0], ..plain }, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "multiple"),
    ];
    for (spec, expected, reason) in cases {
        assert_eq!(code(spec.create(&cl)), expected, "{reason}");
        assert!(cl.messages().lines().last().is_some_and(|last| last.contains(reason)), "{}", cl.messages());
    }
    Ok(())
}

#[test]
fn bad_regions_are_refused() -> Result {
    let cl = Session::open()?;
    let (image, other) = (Spec::plane(RGBA8, 4, 4).create(&cl)?, Spec::plane(WORDS, 4, 4).create(&cl)?);
    for (origin, region) in
        [([1, 0, 0], [4, 1, 1]), ([0, 0, 1], [1; 3]), ([0; 3], [1, 0, 1]), ([usize::MAX, 0, 0], [2, 1, 1])]
    {
        assert_eq!(code(image.fill(&cl.queue, [0_f32; 4], origin, region)), CL_INVALID_VALUE);
    }
    assert_eq!(code(copy(&cl, (&image, [0; 3]), (&other, [0; 3]), [1; 3])), CL_IMAGE_FORMAT_MISMATCH);
    assert_eq!(code(copy(&cl, (&image, [0; 3]), (&image, [1, 1, 0]), [2, 2, 1])), CL_MEM_COPY_OVERLAP);
    copy(&cl, (&image, [0; 3]), (&image, [2, 0, 0]), [2, 4, 1])
}
