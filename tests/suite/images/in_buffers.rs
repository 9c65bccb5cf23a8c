//! Images of every type whose pixels lie in a buffer.

use super::*;

#[test]
fn kernels_read_and_write_each_type_at_its_pitches() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(read_only IMAGE from, write_only IMAGE to) {
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imageui(to, at.AXES, read_imageui(from, at.AXES) + 1000);
    }";
    // The pitches are in pixels.
    let cases = [
        (CL_MEM_OBJECT_IMAGE1D, "image1d_t", "x", [5, 1, 1], [0, 0]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "xy", [5, 3, 1], [7, 7]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "xyzw", [5, 3, 2], [7, 28]),
        (CL_MEM_OBJECT_IMAGE3D, "image3d_t", "xyzw", [5, 3, 2], [6, 30]),
    ];
    for (kind, name, axes, size, [row, slice]) in cases {
        let (from, to) = (cl.buffer(&counting([64, 1, 1]))?, cl.buffer(&[0_u32; 64])?);
        let spec = Spec { pitches: [4 * row, 4 * slice], ..Spec::new(kind, WORDS, size) };
        let images =
            [Spec { parent: Some(&from), ..spec }.create(&cl)?, Spec { parent: Some(&to), ..spec }.create(&cl)?];
        let kernel = cl.build(source, &format!("-cl-std=CL3.0 -DIMAGE={name} -DAXES={axes}"))?.kernel("k")?;
        cl.queue.launch(&kernel, &[&images[0].memory, &images[1].memory], size)?;
        let mut expected = [0; 64];
        for pixel in 0..size.iter().product() {
            let at = pixel % size[0] + pixel / size[0] % size[1] * row + pixel / (size[0] * size[1]) * slice;
            expected[at] = at as u32 + 1000;
        }
        assert_eq!(cl.queue.read(&to)?, expected, "{name}");
    }
    Ok(())
}
