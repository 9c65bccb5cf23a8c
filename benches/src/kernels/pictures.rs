//! Kernels that make or filter square RGBA pictures.

use std::array;

use cl_client::sys::{CL_DEVICE_IMAGE_SUPPORT, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
use cl_client::{Arg, Info, Range, cast_slice};

use crate::bench::{Bench, Lacks, Result, ensure, fraction, fractions, noise, samples};

type Pixel = [u8; 4];
type Vector = [f64; 3];
/// Centre, radius, colour and the share reflected.
type Sphere = [f32; 8];

const RADIUS: i32 = 3;

fn square(side: usize) -> Range<2> {
    Range::new([side; 2], [16; 2])
}

fn megapixels(side: usize, seconds: f64) -> f64 {
    (side * side) as f64 / seconds / 1e6
}

/// How many of the sampled channels are more than `allowed` away from `expected(x, y, channel)`.
fn count_wrong(got: &[Pixel], allowed: f64, expected: impl Fn(usize, usize, usize) -> f64) -> usize {
    let (side, channels) = (got.len().isqrt(), cast_slice::<_, u8>(got));
    let wrong = |&i: &usize| (f64::from(channels[i]) - expected(i / 4 % side, i / 4 / side, i % 4)).abs() > allowed;
    samples(channels.len()).filter(wrong).count()
}

struct Picture {
    side: usize,
    pixels: Vec<Pixel>,
}

impl Picture {
    fn new(side: usize) -> Self {
        Self { side, pixels: (0..side * side).map(|i| noise(i).to_le_bytes()).collect() }
    }

    fn clamped(&self, x: i32, y: i32, channel: usize) -> f64 {
        let [x, y] = [x, y].map(|at| at.clamp(0, self.side as i32 - 1) as usize);
        self.pixels[y * self.side + x][channel].into()
    }

    fn check_convolution(&self, got: &[Pixel]) -> Result {
        let weights = weights();
        let wrong = count_wrong(got, 1.0, |x, y, channel| {
            let offsets = (-RADIUS..=RADIUS).flat_map(|dy| (-RADIUS..=RADIUS).map(move |dx| (dx, dy)));
            let term = |((dx, dy), &weight)| f64::from(weight) * self.clamped(x as i32 + dx, y as i32 + dy, channel);
            offsets.zip(&weights).map(term).sum()
        });
        ensure(wrong == 0, "the filtered pixels differ")
    }

    /// Times a kernel of images.cl that reads this picture and writes one of `side`, and gives that too.
    fn filter(&self, bench: &Bench, name: &str, side: usize, more: &[&dyn Arg]) -> Result<(f64, Vec<Pixel>)> {
        if bench.device.info::<u32>(CL_DEVICE_IMAGE_SUPPORT)? == 0 {
            return Err(Lacks("images").into());
        }
        let kernel = bench.kernel(include_str!("../../kernels/images.cl"), name)?;
        let input = bench.rgba8_image(CL_MEM_READ_ONLY, self.side, &self.pixels)?;
        let output = bench.rgba8_image(CL_MEM_WRITE_ONLY, side, &vec![[0; 4]; side * side])?;
        let args = [&[&input as &dyn Arg, &output], more].concat();
        let seconds = bench.time(|| bench.queue.launch(&kernel, &args, square(side)))?;
        Ok((megapixels(side, seconds), bench.queue.read_image(&output)?))
    }
}

fn weights() -> Vec<f32> {
    let weights = fractions((2 * RADIUS as usize + 1).pow(2), 0);
    let total: f32 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

pub fn buffer_convolution(bench: &Bench) -> Result<f64> {
    let picture = Picture::new(bench.size(4096, 256));
    let kernel = bench.kernel(include_str!("../../kernels/convolution.cl"), "convolve")?;
    let (input, weights) = (bench.buffer(&picture.pixels)?, bench.buffer(&weights())?);
    let output = bench.allocate(input.count())?;
    let seconds =
        bench.time(|| bench.queue.launch(&kernel, &[&input, &output, &weights, &RADIUS], square(picture.side)))?;
    picture.check_convolution(&bench.queue.read(&output)?)?;
    Ok(megapixels(picture.side, seconds))
}

pub fn image_convolution(bench: &Bench) -> Result<f64> {
    let picture = Picture::new(bench.size(4096, 256));
    let (rate, got) = picture.filter(bench, "convolve", picture.side, &[&bench.buffer(&weights())?, &RADIUS])?;
    picture.check_convolution(&got).map(|()| rate)
}

pub fn resize(bench: &Bench) -> Result<f64> {
    let picture = Picture::new(bench.size(4096, 512));
    let (rate, got) = picture.filter(bench, "resize", picture.side * 3 / 2, &[])?;
    // Texture units keep only eight bits of a weight.
    let wrong = count_wrong(&got, 2.5, |x, y, channel| {
        let [x, y] = [x, y].map(|at| (at as f64 + 0.5) / 1.5 - 0.5);
        let term = |[dx, dy]: [f64; 2]| {
            let (column, row) = (x.floor() + dx, y.floor() + dy);
            (1.0 - (x - column).abs()) * (1.0 - (y - row).abs()) * picture.clamped(column as i32, row as i32, channel)
        };
        [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(term).iter().sum()
    });
    ensure(wrong == 0, "the resized pixels differ").map(|()| rate)
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn moved(from: Vector, times: f64, step: Vector) -> Vector {
    array::from_fn(|axis| from[axis] + times * step[axis])
}

fn normalised(vector: Vector) -> Vector {
    vector.map(|part| part / dot(vector, vector).sqrt())
}

fn centre(sphere: &Sphere) -> Vector {
    array::from_fn(|axis| sphere[axis].into())
}

fn first_hit(spheres: &[Sphere], origin: Vector, direction: Vector) -> Option<(f64, &Sphere)> {
    let entry = |sphere: &Sphere| {
        let to_centre = moved(centre(sphere), -1.0, origin);
        let along = dot(to_centre, direction);
        along - (along * along - dot(to_centre, to_centre) + f64::from(sphere[3]).powi(2)).sqrt()
    };
    spheres.iter().map(|sphere| (entry(sphere), sphere)).filter(|hit| hit.0 > 0.001).min_by(|a, b| a.0.total_cmp(&b.0))
}

fn trace(spheres: &[Sphere], origin: Vector, direction: Vector, channel: usize, bounces: u32) -> f64 {
    const LIGHT: Vector = [0.48, 0.6, -0.64];
    if bounces == 0 {
        return 0.0;
    }
    let Some((distance, sphere)) = first_hit(spheres, origin, direction) else { return 0.5 + 0.5 * direction[1] };
    let point = moved(origin, distance, direction);
    let normal = normalised(moved(point, -1.0, centre(sphere)));
    let lit = if first_hit(spheres, point, LIGHT).is_some() { 0.0 } else { dot(normal, LIGHT).max(0.0) };
    let (colour, shine) = (f64::from(sphere[4 + channel]), f64::from(sphere[7]));
    let reflected =
        trace(spheres, point, moved(direction, -2.0 * dot(direction, normal), normal), channel, bounces - 1);
    (1.0 - shine) * (0.1 + 0.9 * lit) * colour + shine * reflected
}

pub fn ray_tracer(bench: &Bench) -> Result<f64> {
    const RANGES: [[f32; 2]; 8] =
        [[-4., 4.], [-4., 4.], [7., 12.], [0.3, 0.9], [0., 1.], [0., 1.], [0., 1.], [0.1, 0.6]];
    let side = bench.size(2048, 256);
    let kernel = bench.kernel(include_str!("../../kernels/ray_tracer.cl"), "render")?;
    let sphere = |i: usize| array::from_fn(|j| RANGES[j][0] + fraction(8 * i + j) * (RANGES[j][1] - RANGES[j][0]));
    let spheres: Vec<Sphere> = (0..64).map(sphere).collect();
    let (output, scene) = (bench.allocate(side * side)?, bench.buffer(&spheres)?);
    let seconds =
        bench.time(|| bench.queue.launch(&kernel, &[&output, &scene, &(spheres.len() as i32)], square(side)))?;
    let wrong = count_wrong(&bench.queue.read(&output)?, 2.0, |x, y, channel| {
        let [x, y] = [x, y].map(|at| (at as f64 + 0.5) / side as f64 - 0.5);
        255.0 * if channel == 3 { 1.0 } else { trace(&spheres, [0.0; 3], normalised([x, -y, 1.0]), channel, 4) }
    });
    // Rounding decides whether a ray that grazes a sphere hits it.
    ensure(wrong <= 10, &format!("{wrong} sampled pixels differ"))?;
    Ok(megapixels(side, seconds))
}
