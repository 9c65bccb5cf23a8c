//! The built-in functions, against the host's arithmetic. Operands come from buffers, so that nothing is folded.

mod accuracy;
mod conversions;
mod division;
mod integers;
mod special_values;

use half::f16;

use crate::harness::*;

/// Evaluates each expression of `x`, `y` and `z`, which have the OpenCL C type `operand`, at each triple of bits.
/// Returns the bits of the results, widened with zeros, an expression at a time.
fn evaluate(operand: &str, expressions: &[String], operands: &[[u64; 3]], options: &str) -> Result<Vec<Vec<u64>>> {
    let mut source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
         typedef {operand} T;
         typedef {operand}2 T2;
         typedef {operand}3 T3;"
    );
    for (index, expression) in expressions.iter().enumerate() {
        source += &format!(
            "kernel void k{index}(global ulong *out, global const ulong *in) {{
                in += 3 * get_global_id(0);
                out += get_global_id(0);
                T x = *(global T *)in, y = *(global T *)(in + 1), z = *(global T *)(in + 2), part;
                int n;
                *out = 0;
                *(global __typeof__({expression}) *)out = ({expression});
            }}\n"
        );
    }
    let cl = Session::open()?;
    let program = cl.build(source, options)?;
    let (output, input) = (cl.allocate::<u64>(operands.len())?, cl.buffer(operands.as_flattened())?);
    (0..expressions.len())
        .map(|index| {
            cl.queue.launch(&program.kernel(&format!("k{index}"))?, &[&output, &input], operands.len())?;
            cl.queue.read(&output)
        })
        .collect()
}

/// The same well-mixed words on every run.
fn random_words() -> impl FnMut() -> u64 {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    move || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Half,
    Float,
    Double,
}

impl Format {
    /// Those that the device has, the narrowest first.
    fn offered() -> Result<Vec<Self>> {
        let device = Device::first()?;
        let half = device.has_extension("cl_khr_fp16")?.then_some(Self::Half);
        let double = device.has_extension("cl_khr_fp64")?.then_some(Self::Double);
        Ok([half, Some(Self::Float), double].into_iter().flatten().collect())
    }

    fn name(self) -> &'static str {
        ["half", "float", "double"][self as usize]
    }

    fn fraction_bits(self) -> i32 {
        [10, 23, 52][self as usize]
    }

    fn min_exponent(self) -> i32 {
        [-14, -126, -1022][self as usize]
    }

    /// The distance between this format's numbers at `value`.
    fn ulp(self, value: f64) -> f64 {
        libm::scalbn(1.0, libm::ilogb(value).clamp(self.min_exponent(), 1024) - self.fraction_bits())
    }

    /// The bits of the nearest number.
    fn encode(self, value: f64) -> u64 {
        match self {
            // Rounded first, since `half` may go through a float and so round twice.
            Self::Half if value.is_finite() => {
                f16::from_f64((value / self.ulp(value)).round_ties_even() * self.ulp(value)).to_bits().into()
            }
            Self::Half => f16::from_f64(value).to_bits().into(),
            Self::Float => (value as f32).to_bits().into(),
            Self::Double => value.to_bits(),
        }
    }

    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).into(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    fn nearest(self, value: f64) -> f64 {
        self.decode(self.encode(value))
    }

    /// Whether the device may take `value` for zero.
    fn flushed(self) -> Result<impl Fn(f64) -> bool> {
        const CL_DEVICE_HALF_FP_CONFIG: cl_device_info = 0x1033;
        let query = [CL_DEVICE_HALF_FP_CONFIG, CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_DOUBLE_FP_CONFIG][self as usize];
        let flushes = Device::first()?.info::<u64>(query)? & CL_FP_DENORM == 0;
        Ok(move |value: f64| flushes && value != 0.0 && libm::ilogb(value) < self.min_exponent())
    }

    /// Triples of numbers of every size, most of them where functions are hardest or most used.
    fn samples(self) -> Result<Vec<[u64; 3]>> {
        let flushed = self.flushed()?;
        let mut random = random_words();
        let mut sample = || {
            let unit = random() as i64 as f64 / i64::MAX as f64;
            let value = match random() % 8 {
                0 | 1 => self.decode(random()),
                2 => unit,
                3 => unit * 12.0,
                4 => unit * f64::from(self.min_exponent()),
                5 => 1.0 + libm::scalbn(unit, -((random() % 24) as i32)),
                6 => (unit * 20.0).round() / 2.0,
                _ => libm::scalbn(unit, (random() % 50) as i32 - 14),
            };
            self.encode(if flushed(value) { 0.0 } else { value })
        };
        Ok((0..4096).map(|_| [sample(), sample(), sample()]).collect())
    }
}

/// Equality that tells the zeros apart, and the NaNs not.
fn identical(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}
