//! Between a pixel's bytes and its channels. All depends on the image's mode, so the assembler keeps only one path.

use crate::ir::{Builder, Cast, FloatOp, FloatTest, IntOp, IntTest, MathOp, Op, Type, Value, Values};

// Channel types and orders as a mode numbers them.
const SNORM_INT16: u64 = 1;
const UNORM_INT16: u64 = 3;
const HALF_FLOAT: u64 = 13;
const TYPES_OF_SHORTS: u32 = 1 << SNORM_INT16 | 1 << UNORM_INT16 | 1 << 8 | 1 << 11 | 1 << HALF_FLOAT;
const TYPES_OF_WORDS: u32 = 1 << 9 | 1 << 12 | 1 << 14;
const ORDERS_OF_TWO: u32 = 1 << 2 | 1 << 3;
const ORDERS_OF_FOUR: u32 = 1 << 5 | 1 << 6 | 1 << 7 | 1 << 17 | 1 << 18 | 1 << 19;

#[derive(Clone, Copy)]
pub struct Format {
    channel_type: Value,
    /// The logarithms of a channel's bytes, and of the number of channels.
    channel_log: Value,
    count_log: Value,
}

/// Builds `arm` for each number from 0 to `last`, and runs that of `number`.
fn by_number(
    builder: &mut Builder,
    number: Value,
    last: u32,
    arm: &mut dyn FnMut(&mut Builder, u32) -> Values,
) -> Values {
    if last == 0 {
        return arm(builder, 0);
    }
    let is_last = builder.test_with(IntTest::Equal, number, last.into());
    builder.if_else(
        is_last,
        |builder, is_last| {
            if is_last { arm(builder, last) } else { by_number(builder, number, last - 1, arm) }
        },
    )
}

fn float(builder: &mut Builder, value: f32) -> Value {
    builder.constant(Type::F32, value.to_bits().into())
}

fn with_float(builder: &mut Builder, op: Op, left: Value, right: f32) -> Value {
    let right = float(builder, right);
    builder.op(op, &[left, right], Type::F32)
}

const TIMES: Op = Op::Float { op: FloatOp::Mul, exact: true };

impl Format {
    pub fn of(builder: &mut Builder, mode: Value) -> Self {
        let [order, channel_type] = [0, 1].map(|byte| {
            let field = builder.extract(mode, byte, Type::I8);
            builder.unsigned(field, Type::I32)
        });
        let mut logarithm = |number, sets: [u32; 2]| {
            let [low, high] = sets.map(|set| {
                let set = builder.word(set);
                let shifted = builder.int(IntOp::LShr, set, number);
                builder.int_with(IntOp::And, shifted, 1)
            });
            let high = builder.int_with(IntOp::Shl, high, 1);
            builder.int(IntOp::Or, low, high)
        };
        let channel_log = logarithm(channel_type, [TYPES_OF_SHORTS, TYPES_OF_WORDS]);
        Self { channel_type, channel_log, count_log: logarithm(order, [ORDERS_OF_TWO, ORDERS_OF_FOUR]) }
    }

    /// The logarithm of a pixel's bytes.
    pub fn pixel_log(self, builder: &mut Builder) -> Value {
        builder.int(IntOp::Add, self.channel_log, self.count_log)
    }

    /// Runs `arm` with the type and the number of the scalars that make up a pixel.
    pub fn by_size(self, builder: &mut Builder, mut arm: impl FnMut(&mut Builder, Type, usize) -> Values) -> Values {
        let log = self.pixel_log(builder);
        by_number(builder, log, 4, &mut |builder, log| {
            arm(builder, Type::int(1 << log.min(2)), 1 << log.saturating_sub(2))
        })
    }

    /// Makes zeros of the channels that the format lacks.
    pub fn only_present(self, builder: &mut Builder, channels: &[Value]) -> Values {
        let keep = |(index, &channel): (u64, &Value)| {
            let (least, zero) = (builder.word(index.min(2) as u32), builder.word(0));
            let is_present = builder.test(IntTest::ULessEqual, least, self.count_log);
            builder.select(is_present, channel, zero)
        };
        (0..).zip(channels).map(keep).collect()
    }

    /// The bits of each channel, from the four words that start with a pixel.
    pub fn unpack(self, builder: &mut Builder, words: &[Value]) -> Values {
        by_number(builder, self.channel_log, 2, &mut |builder, log| {
            let channels = builder.repack(&words[..1 << log], Type::int(1 << log));
            channels.into_iter().map(|channel| builder.unsigned(channel, Type::I32)).collect()
        })
    }

    pub fn pack(self, builder: &mut Builder, channels: &[Value]) -> Values {
        by_number(builder, self.channel_log, 2, &mut |builder, log| {
            let narrow: Values =
                channels.iter().map(|&channel| builder.unsigned(channel, Type::int(1 << log))).collect();
            let mut words = builder.repack(&narrow, Type::I32);
            words.resize(4, builder.word(0));
            words
        })
    }

    /// Runs `half` or `normalised` on each channel, as the type says. The latter gets the channel's integer type, and
    /// whether it is signed. A float stays as it is.
    fn convert(
        self,
        builder: &mut Builder,
        channels: &[Value],
        half: fn(&mut Builder, Value) -> Value,
        normalised: fn(&mut Builder, Value, Type, bool) -> Value,
    ) -> Values {
        let is_normalised = builder.test_with(IntTest::ULessEqual, self.channel_type, UNORM_INT16);
        builder.if_else(is_normalised, |builder, is_normalised| {
            if is_normalised {
                return by_number(builder, self.channel_type, UNORM_INT16 as u32, &mut |builder, number| {
                    let (ty, is_signed) = (Type::int(1 << (number % 2)), u64::from(number) <= SNORM_INT16);
                    channels.iter().map(|&channel| normalised(builder, channel, ty, is_signed)).collect()
                });
            }
            let is_half = builder.test_with(IntTest::Equal, self.channel_type, HALF_FLOAT);
            builder.if_else(is_half, |builder, is_half| {
                channels.iter().map(|&channel| if is_half { half(builder, channel) } else { channel }).collect()
            })
        })
    }

    /// From the stored bits of channels to those of floats.
    pub fn to_floats(self, builder: &mut Builder, channels: &[Value]) -> Values {
        let half = |builder: &mut Builder, bits| {
            let half = builder.extract(bits, 0, Type::F16);
            let wide = builder.cast(Cast::FloatToFloat, half, Type::F32);
            builder.as_int(wide)
        };
        self.convert(builder, channels, half, |builder, bits, ty, is_signed| {
            let narrow = builder.unsigned(bits, ty);
            let whole = if is_signed { builder.cast(Cast::SignExtend, narrow, Type::I32) } else { bits };
            let number = builder.cast(Cast::SignedToFloat, whole, Type::F32);
            let scaled = rounded_quotient(builder, number, greatest(ty, is_signed));
            let bounded = if is_signed { with_float(builder, Op::Math(MathOp::Max), scaled, -1.0) } else { scaled };
            builder.as_int(bounded)
        })
    }

    pub fn to_stored(self, builder: &mut Builder, floats: &[Value]) -> Values {
        let half = |builder: &mut Builder, bits| {
            let wide = builder.bitcast(bits, Type::F32);
            let half = builder.cast(Cast::FloatToFloat, wide, Type::F16);
            let short = builder.as_int(half);
            builder.unsigned(short, Type::I32)
        };
        self.convert(builder, floats, half, |builder, bits, ty, is_signed| {
            let (given, zero) = (builder.bitcast(bits, Type::F32), float(builder, 0.0));
            let number = if is_signed {
                let is_number = builder.op(Op::FloatTest(FloatTest::Equal), &[given, given], Type::Bool);
                builder.select(is_number, given, zero)
            } else {
                given
            };
            let raised = with_float(builder, Op::Math(MathOp::Max), number, if is_signed { -1.0 } else { 0.0 });
            let bounded = with_float(builder, Op::Math(MathOp::Min), raised, 1.0);
            let scaled = with_float(builder, TIMES, bounded, greatest(ty, is_signed));
            let rounded = builder.op(Op::Math(MathOp::RoundEven), &[scaled], Type::F32);
            builder.cast(Cast::FloatToSigned, rounded, Type::I32)
        })
    }
}

fn greatest(ty: Type, is_signed: bool) -> f32 {
    (ty.mask() >> u32::from(is_signed)) as f32
}

/// One correction makes it the nearest float, so that a pixel is the same number here as through a texture unit.
fn rounded_quotient(builder: &mut Builder, number: Value, divisor: f32) -> Value {
    let estimate = with_float(builder, TIMES, number, divisor.recip());
    let [negated, inverse] = [-divisor, divisor.recip()].map(|value| float(builder, value));
    let rest = builder.op(Op::Math(MathOp::Fma), &[estimate, negated, number], Type::F32);
    builder.op(Op::Math(MathOp::Fma), &[rest, inverse, estimate], Type::F32)
}
