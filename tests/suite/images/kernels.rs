//! Images and samplers in kernels.

use super::*;

/// A sampler, which is passed to kernels as its `handle`.
struct Sampler {
    handle: usize,
}

impl Sampler {
    fn new(cl: &Session, normalised: bool, addressing: cl_addressing_mode, filter: cl_filter_mode) -> Result<Self> {
        #[expect(deprecated, reason = "drivers of every version have this call")]
        // SAFETY: the context is live.
        let raw = create(|status| unsafe { clCreateSampler(cl.raw(), normalised.into(), addressing, filter, status) })?;
        Ok(Sampler { handle: raw.expose_provenance() })
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // SAFETY: this gives up the reference that `new` took.
        unsafe { clReleaseSampler(std::ptr::with_exposed_provenance_mut(self.handle)) };
    }
}

fn kernel(cl: &Session, source: &str) -> Result<Kernel> {
    cl.build(source, "-cl-std=CL3.0")?.kernel("k")
}

#[track_caller]
fn assert_near(got: &[f32], expected: &[f32], tolerance: f32) {
    let is_near = got.len() == expected.len() && got.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{got:?} is not {expected:?}");
}

#[test]
fn orders_and_borders_are_as_specified() -> Result {
    let cl = Session::open()?;
    let read = "kernel void k(read_only image2d_t image, global float4 *out) {
        const sampler_t sampler = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        out[get_global_id(0)] = 255 * read_imagef(image, sampler, (int2)(get_global_id(0), 0));
    }";
    let (read, out) = (kernel(&cl, read)?, cl.allocate::<f32>(8)?);
    let orders = [
        (CL_RG, [1., 2., 0., 255.], 255.),
        (CL_A, [0., 0., 0., 1.], 0.),
        (CL_INTENSITY, [1., 1., 1., 1.], 0.),
        (CL_LUMINANCE, [1., 1., 1., 255.], 255.),
        (CL_BGRA, [3., 2., 1., 4.], 0.),
        (CL_ARGB, [2., 3., 4., 1.], 0.),
        (CL_ABGR, [4., 3., 2., 1.], 0.),
    ];
    for (order, colour, border_alpha) in orders {
        let image = Spec::plane((order, CL_UNORM_INT8), 1, 1).holding(&cl, &[1_u8, 2, 3, 4])?;
        cl.queue.launch(&read, &[&image.memory, &out], 2)?;
        assert_near(&cl.queue.read(&out)?, &[colour, [0., 0., 0., border_alpha]].concat(), 1e-3);
    }
    Ok(())
}

/// A fill converts on the host, and a kernel on the device.
#[test]
fn a_write_stores_what_a_fill_does_in_every_format() -> Result {
    let cl = Session::open()?;
    let source = "
        kernel void f(write_only image2d_t image, float4 colour) { write_imagef(image, (int2)0, colour); }
        kernel void i(write_only image2d_t image, int4 colour) { write_imagei(image, (int2)0, colour); }
        kernel void u(write_only image2d_t image, uint4 colour) { write_imageui(image, (int2)0, colour); }";
    let program = cl.build(source, "")?;
    let [float, signed, unsigned] = ["f", "i", "u"].map(|name| program.kernel(name).expect("the kernel is there"));
    let formats = offered_formats(&cl, CL_MEM_WRITE_ONLY, CL_MEM_OBJECT_IMAGE2D)?;
    assert!([RGBA8, (CL_BGRA, CL_UNORM_INT8), (CL_DEPTH, CL_FLOAT)].iter().all(|format| formats.contains(format)));
    // Orders and types are handled apart, so each needs only one partner.
    for format in formats.into_iter().filter(|&(order, kind)| order == CL_RGBA || kind == CL_UNORM_INT8) {
        let (kernel, colour) = match format.1 {
            CL_SIGNED_INT8..=CL_SIGNED_INT32 => (&signed, [-5, 200, -70_000, 40_000].map(i32::cast_unsigned)),
            CL_UNSIGNED_INT8..=CL_UNSIGNED_INT32 => (&unsigned, [5, 300, 70_000, u32::MAX]),
            _ => (&float, [0.25, -0.75, 3.0, 0.125].map(f32::to_bits)),
        };
        let image = Spec::plane(format, 2, 1).create(&cl)?;
        cl.queue.launch(kernel, &[&image.memory, &colour], 1)?;
        image.fill(&cl.queue, colour, [1, 0, 0], [1; 3])?;
        let bytes = image.read::<u8>(&cl.queue)?;
        assert_eq!(bytes[..bytes.len() / 2], bytes[bytes.len() / 2..], "{format:x?}");
    }
    Ok(())
}

#[test]
fn every_sampler_works_on_textures_and_on_buffers() -> Result {
    check_samplers(&Session::open()?)
}

#[test]
fn every_sampler_works_with_the_filters_of_a_gpu() {
    Child::new().env("PYROCLAST_PROFILE", "gpu-tuning").run(|_| check_samplers(&Session::open()?));
}

/// Normalising 6.5 and scaling it back lets a little of a neighbour in.
#[test]
fn a_linear_filter_is_exact_at_the_centre_of_a_pixel() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(image1d_t image, global float *out) {
        const sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
        out[get_global_id(0)] = read_imagef(image, linear, get_global_id(0) + 0.5f).x;
    }";
    let pixels: Vec<f32> = (0..11).map(|index| if index % 2 == 0 { 1. } else { 1e20 }).collect();
    let (image, out) =
        (Spec::new(CL_MEM_OBJECT_IMAGE1D, FLOATS, [11, 1, 1]).holding(&cl, &pixels)?, cl.allocate::<f32>(11)?);
    cl.queue.launch(&kernel(&cl, source)?, &[&image.memory, &out], 11)?;
    assert_eq!(cl.queue.read(&out)?, pixels);
    Ok(())
}

fn check_samplers(cl: &Session) -> Result {
    let sample = "kernel void k(read_only image2d_t image, sampler_t sampler, float scale, global float *x) {
        x[get_global_id(0)] = read_imagef(image, sampler, (float2)(x[get_global_id(0)] * scale, 0.5f)).x;
    }";
    let (sample, row, places) = (kernel(cl, sample)?, [8_f32, 16., 32., 64.], [-1.25_f32, 0.25, 2., 4.25]);
    let buffer = cl.buffer(&[&row[..], &[99.]].concat())?;
    let texture = Spec::plane(FLOATS, 4, 1).holding(cl, &row)?;
    let in_buffer = Spec { parent: Some(&buffer), pitches: [20, 0], ..Spec::plane(FLOATS, 4, 1) }.create(cl)?;
    let cases = [
        (false, CL_ADDRESS_CLAMP_TO_EDGE, [[8., 8., 32., 64.], [8., 8., 24., 64.]]),
        (false, CL_ADDRESS_CLAMP, [[0., 8., 32., 0.], [0., 6., 24., 16.]]),
        (true, CL_ADDRESS_REPEAT, [[32., 8., 32., 8.], [40., 22., 24., 22.]]),
        (true, CL_ADDRESS_MIRRORED_REPEAT, [[16., 8., 32., 64.], [14., 8., 24., 64.]]),
    ];
    for (normalised, addressing, expected) in cases {
        for (filter, expected) in [CL_FILTER_NEAREST, CL_FILTER_LINEAR].into_iter().zip(expected) {
            let sampler = Sampler::new(cl, normalised, addressing, filter)?;
            for image in [&texture, &in_buffer] {
                let (values, scale) = (cl.buffer(&places)?, if normalised { 0.25_f32 } else { 1. });
                cl.queue.launch(&sample, &[&image.memory, &sampler.handle, &scale, &values], 4)?;
                assert_near(&cl.queue.read(&values)?, &expected, 0.25);
            }
        }
    }
    Ok(())
}

#[test]
fn volumes_blend_slices_and_arrays_do_not() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(image3d_t volume, image2d_array_t planes, image1d_array_t lines, global float *out) {
        const sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        out[0] = read_imagef(volume, linear, (float4)(1, 1, 1.25f, 0)).x;
        out[1] = read_imagef(planes, linear, (float4)(1, 1, 1.25f, 0)).x;
        out[2] = read_imagef(lines, linear, (float2)(1, 9)).x;
        out[3] = get_image_depth(volume) + 10 * get_image_array_size(planes) + 100 * get_image_array_size(lines);
        out[4] = get_image_channel_order(lines) == CLK_R && get_image_channel_data_type(planes) == CLK_FLOAT;
    }";
    let pixels: Vec<f32> = (0..12_u8).map(f32::from).collect();
    let shapes = [
        (CL_MEM_OBJECT_IMAGE3D, [2, 2, 3]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [2, 2, 2]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [2, 4, 1]),
    ];
    let [volume, planes, lines] = shapes.map(|(kind, size)| Spec::new(kind, FLOATS, size).holding(&cl, &pixels));
    let out = cl.allocate::<f32>(5)?;
    cl.queue.launch(&kernel(&cl, source)?, &[&volume?.memory, &planes?.memory, &lines?.memory, &out], 1)?;
    assert_near(&cl.queue.read(&out)?, &[4.5, 5.5, 6.5, 423., 1.], 0.02);
    Ok(())
}

/// Only SPIR-V can say this.
#[test]
fn images_and_samplers_may_be_chosen_at_run_time_in_a_binary() -> Result {
    let cl = Session::open()?;
    let assembly = concat!(env!("CARGO_MANIFEST_DIR"), "/suite/images/chosen.spvasm");
    let il =
        succeed(std::process::Command::new("spirv-as").args(["--target-env", "spv1.0", assembly, "-o", "-"])).stdout;
    let program = cl.program_from_binary(cl.device, &cl.program_from_il(&il)?.built("")?.binary()?)?.built("")?;
    let (first, second) =
        (Spec::plane(WORDS, 1, 1).holding(&cl, &[10_u32])?, Spec::plane(WORDS, 2, 1).holding(&cl, &[20_u32, 30])?);
    let (edge, out) = (Sampler::new(&cl, false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST)?, cl.allocate::<u32>(4)?);
    cl.queue.launch(&program.kernel("k")?, &[&first.memory, &second.memory, &edge.handle, &out], 4)?;
    assert_eq!(cl.queue.read(&out)?, [11, 32, 1, 32]);
    Ok(())
}

#[test]
fn an_image_shares_its_buffer_at_any_pitch_and_drops_writes_beyond_it() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(write_only image2d_t image, read_only image1d_buffer_t line) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(image, at, read_imageui(line, at.x) + at.y);
    }";
    let (kernel, numbers) = (kernel(&cl, source)?, cl.buffer(&counting([17, 1, 1]))?);
    let line =
        Spec { parent: Some(&numbers), ..Spec::new(CL_MEM_OBJECT_IMAGE1D_BUFFER, WORDS, [17, 1, 1]) }.create(&cl)?;
    // A device lays out 16 words without padding, and 17 with.
    for pitch in [16, 17] {
        let whole = cl.buffer(&[99_u32; 256])?;
        let part = whole.sub_buffer(64..256)?;
        let image = Spec { parent: Some(&part), pitches: [pitch * 4, 0], ..Spec::plane(WORDS, 15, 4) }.create(&cl)?;
        cl.queue.launch(&kernel, &[&image.memory, &line.memory], [17, 5])?;
        let word = |index: usize| match index.checked_sub(64).map(|index| (index % pitch, index / pitch)) {
            Some((x @ ..15, y @ ..4)) => (x + y) as u32,
            _ => 99,
        };
        assert_eq!(cl.queue.read(&whole)?, (0..256).map(word).collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn the_lowest_signed_byte_is_blended_as_minus_one() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(image2d_t image, global float *out) {
        const sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        *out = read_imagef(image, linear, (float2)(1, 0.5f)).x;
    }";
    let image = Spec::plane((CL_R, CL_SNORM_INT8), 2, 1).holding(&cl, &[-128_i8, 127])?;
    let out = cl.allocate::<f32>(1)?;
    cl.queue.launch(&kernel(&cl, source)?, &[&image.memory, &out], 1)?;
    assert_near(&cl.queue.read(&out)?, &[0.], 1e-6);
    Ok(())
}

#[test]
fn srgb_is_decoded_however_the_image_was_made() -> Result {
    let cl = Session::open()?;
    let read =
        kernel(&cl, "kernel void k(image2d_t image, global float4 *out) { *out = read_imagef(image, (int2)0); }")?;
    let (pixel, out) = ([5_u8, 128, 255, 128], cl.allocate::<f32>(4)?);
    let [plain, srgb] =
        [RGBA8, (CL_sRGBA, CL_UNORM_INT8)].map(|format| Spec { flags: CL_MEM_READ_ONLY, ..Spec::plane(format, 1, 1) });
    let (buffer, linear, own) = (cl.buffer(&pixel)?, plain.holding(&cl, &pixel)?, srgb.holding(&cl, &pixel)?);
    let [in_buffer, in_image] =
        [&*buffer, &linear.memory].map(|parent| Spec { parent: Some(parent), ..srgb }.create(&cl));
    for image in [&own, &in_buffer?, &in_image?] {
        cl.queue.launch(&read, &[&image.memory, &out], 1)?;
        assert_near(&cl.queue.read(&out)?, &[0.001_518, 0.215_861, 1., 0.501_961], 1e-3);
    }
    let undecoded = Spec { parent: Some(&own.memory), ..plain }.create(&cl)?;
    cl.queue.launch(&read, &[&undecoded.memory, &out], 1)?;
    assert_near(&cl.queue.read(&out)?, &pixel.map(|byte| f32::from(byte) / 255.), 1e-6);
    Ok(())
}

#[test]
fn a_work_group_sees_its_own_writes_after_a_barrier() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(read_write image1d_t image) {
        int id = get_local_id(0);
        write_imageui(image, id, read_imageui(image, id) * 2);
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
        uint4 other = read_imageui(image, 63 - id);
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
        write_imageui(image, id, other);
    }";
    if cl.device.info::<u32>(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS)? == 0 {
        assert_eq!(code(kernel(&cl, source)), CL_BUILD_PROGRAM_FAILURE);
        return Ok(());
    }
    let image = Spec::new(CL_MEM_OBJECT_IMAGE1D, WORDS, [64, 1, 1]).holding(&cl, &counting([64, 1, 1]))?;
    cl.queue.launch(&kernel(&cl, source)?, &[&image.memory], Range::new([64], [64]))?;
    assert_eq!(image.read::<u32>(&cl.queue)?, (0..64).rev().map(|id| id * 2).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn sub_group_blocks_move_bytes_unconverted() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(read_only image2d_t from, write_only image2d_t to) {
        int x = get_sub_group_id() * get_max_sub_group_size() * 4;
        intel_sub_group_block_write2(to, (int2)(x, 0), intel_sub_group_block_read2(from, (int2)(x + 1, 0)));
    }";
    // Every byte occurs, 0x80 too, and so do NaNs and denormals.
    let bytes: Vec<u8> = (0..520_u32).map(|index| (index * 7) as u8).collect();
    let formats = [
        ((CL_BGRA, CL_UNORM_INT8), 4, (CL_R, CL_SIGNED_INT16), 2),
        ((CL_RGBA, CL_SNORM_INT8), 4, (CL_R, CL_SNORM_INT8), 1),
        ((CL_R, CL_HALF_FLOAT), 2, FLOATS, 4),
        (FLOATS, 4, (CL_RG, CL_HALF_FLOAT), 4),
    ];
    for (from, from_bytes, to, to_bytes) in formats {
        let from = Spec::plane(from, 260 / from_bytes, 2).holding(&cl, &bytes)?;
        let to = Spec::plane(to, 256 / to_bytes, 2).create(&cl)?;
        cl.queue.launch(&kernel(&cl, source)?, &[&from.memory, &to.memory], Range::new([64], [64]))?;
        assert_eq!(to.read::<u8>(&cl.queue)?, [&bytes[1..257], &bytes[261..517]].concat());
    }
    Ok(())
}

#[test]
fn a_built_in_of_the_wrong_kind_moves_the_bits() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(read_only IMAGE from, write_only image2d_t to, global uint *out) {
        int x = get_global_id(0);
        out[x] = as_uint(READ(from, AT).x);
        WRITE(to, (int2)(x, 0), READ(from, AT));
    }";
    let words = [0x3fc0_0000_u32, 0x8000_0000, 0x7f80_0001, 5, 0xffff_ffff];
    let (buffer, out) = (cl.buffer(&words)?, cl.buffer(&[0_u32; 5])?);
    for (format, suffix) in [(FLOATS, "i"), (FLOATS, "ui"), (WORDS, "f"), ((CL_R, CL_SIGNED_INT32), "f")] {
        let in_buffer = Spec { parent: Some(&buffer), ..Spec::new(CL_MEM_OBJECT_IMAGE1D_BUFFER, format, [5, 1, 1]) };
        let images = [
            (Spec::plane(format, 5, 1).holding(&cl, &words)?, "-DIMAGE=image2d_t -DAT=(int2)(x,0)"),
            (in_buffer.create(&cl)?, "-DIMAGE=image1d_buffer_t -DAT=x"),
        ];
        for (from, shape) in images {
            let program =
                cl.build(source, &format!("{shape} -DREAD=read_image{suffix} -DWRITE=write_image{suffix}"))?;
            let to = Spec::plane(format, 5, 1).create(&cl)?;
            cl.queue.launch(&program.kernel("k")?, &[&from.memory, &to.memory, &out], 5)?;
            assert_eq!([cl.queue.read(&out)?, to.read(&cl.queue)?], [words; 2], "read_image{suffix}, {shape}");
        }
    }
    Ok(())
}

#[test]
fn arguments_of_the_wrong_kind_are_refused() -> Result {
    let cl = Session::open()?;
    let kernel = kernel(&cl, "kernel void k(write_only image2d_t image, sampler_t sampler, global int *buffer) {}")?;
    let fixed = Spec { flags: CL_MEM_READ_ONLY, ..Spec::plane(RGBA8, 1, 1) }.create(&cl)?;
    let volume = Spec::new(CL_MEM_OBJECT_IMAGE3D, RGBA8, [1, 1, 2]).create(&cl)?;
    assert_eq!(code(kernel.set_arg(0, &fixed.memory)), CL_INVALID_ARG_VALUE);
    assert_eq!(code(kernel.set_arg(0, &volume.memory)), CL_INVALID_MEM_OBJECT);
    assert_eq!(code(kernel.set_arg(0, &cl.allocate::<u8>(4)?)), CL_INVALID_MEM_OBJECT);
    assert_eq!(code(kernel.set_arg(0, &0_u32)), CL_INVALID_ARG_SIZE);
    assert_eq!(code(kernel.set_arg(1, &fixed.memory)), CL_INVALID_SAMPLER);
    // SAFETY: the kernel is live, and a null value is allowed.
    assert_eq!(unsafe { clSetKernelArg(kernel.raw(), 1, size_of::<usize>(), null()) }, CL_INVALID_SAMPLER);
    assert_eq!(code(kernel.set_arg(2, &fixed.memory)), CL_INVALID_MEM_OBJECT);
    Ok(())
}
