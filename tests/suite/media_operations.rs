//! `cl_amd_media_ops` and `cl_amd_media_ops2`, against their specifications.

use crate::harness::*;

type Reference = fn(u32, u32, u32) -> u32;

fn bytes(word: u32) -> [u32; 4] {
    word.to_le_bytes().map(u32::from)
}

fn distance(a: u32, b: u32, is_masked: bool) -> u32 {
    bytes(a).into_iter().zip(bytes(b)).filter(|&(_, b)| !is_masked || b != 0).map(|(a, b)| a.abs_diff(b)).sum()
}

/// The upper half of the sums for the long whose halves are `a` and `c`, added to zero.
fn upper_quad(a: u32, b: u32, c: u32, is_masked: bool) -> u32 {
    let sum = |byte: u32| distance(((u64::from(c) << 32 | u64::from(a)) >> (8 * byte)) as u32, b, is_masked);
    sum(2) | sum(3) << 16
}

fn field(a: i64, offset: u32, width: u32, is_signed: bool) -> u32 {
    let (bits, width) = (a >> (offset % 32) & ((1 << (width % 32)) - 1), width % 32);
    (if is_signed && width > 0 && bits >> (width - 1) == 1 { bits - (1 << width) } else { bits }) as u32
}

fn median<T: Ord + Copy>(mut three: [T; 3]) -> T {
    three.sort();
    three[1]
}

/// `U`, `I`, `F` and `L` convert to the types of as many lanes as the operands have.
const CASES: [(&str, Reference); 18] = [
    ("amd_bitalign(a, b, c)", |a, b, c| ((u64::from(a) << 32 | u64::from(b)) >> (c % 32)) as u32),
    ("amd_bytealign(a, b, c)", |a, b, c| ((u64::from(a) << 32 | u64::from(b)) >> (c % 4 * 8)) as u32),
    ("amd_lerp(a, b, c)", |a, b, c| {
        (0..4).map(|i| ((bytes(a)[i] + bytes(b)[i] + bytes(c)[i] % 2) / 2) << (8 * i)).sum()
    }),
    ("amd_sad(a, b, c)", |a, b, c| c.wrapping_add(distance(a, b, false))),
    ("amd_sadhi(a, b, c)", |a, b, c| c.wrapping_add(distance(a, b, false) << 16)),
    ("amd_msad(a, b & 0xff00ffu, c)", |a, b, c| c.wrapping_add(distance(a, b & 0xff_00ff, true))),
    ("amd_sadw(a, b, c)", |a, b, c| c.wrapping_add((a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16))),
    ("amd_sadd(a, b, c)", |a, b, c| c.wrapping_add(a.abs_diff(b))),
    ("amd_qsad(upsample(c, a), b, L(a ^ a)) >> 32", |a, b, c| upper_quad(a, b, c, false)),
    ("amd_mqsad(upsample(c, a), b >> 8, L(a ^ a)) >> 32", |a, b, c| upper_quad(a, b >> 8, c, true)),
    ("amd_bfm(a, b)", |a, b, _| ((1 << (a % 32)) - 1) << (b % 32)),
    ("amd_bfe(a, b, c)", |a, b, c| field(a.into(), b, c, false)),
    ("amd_bfe(I(a), b, c)", |a, b, c| field((a as i32).into(), b, c, true)),
    ("amd_min3(a, b, c)", |a, b, c| a.min(b).min(c)),
    ("amd_max3(I(a), I(b), I(c))", |a, b, c| (a as i32).max(b as i32).max(c as i32) as u32),
    ("amd_median3(a, b, c)", |a, b, c| median([a, b, c])),
    ("amd_median3(F(a >> 9), F(b >> 9), F(c >> 9))", |a, b, c| median([a, b, c]) >> 9),
    ("amd_unpack0(a) + amd_unpack1(a) * 2 + amd_unpack2(b) * 3 + amd_unpack3(b)", |a, b, _| {
        bytes(a)[0] + bytes(a)[1] * 2 + bytes(b)[2] * 3 + bytes(b)[3]
    }),
];

#[test]
fn the_media_operations_compute_what_their_extensions_say() {
    Child::new().env("PYROCLAST_PROFILE", "media-operations").run(|_| {
        let cl = Session::open()?;
        for (lanes, last, options) in [("", "", "-cl-std=CL1.1"), ("3", ".z", "-cl-std=CL3.0")] {
            let results: String = CASES.map(|(case, _)| format!("*out++ = U({case}){last};\n")).concat();
            let source = format!(
                "#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
                kernel void run(global uint *out, global const uint *in) {{
                    size_t g = get_global_id(0);
                    uint{lanes} a = in[g], b = in[g + 256], c = in[g + 512];
                    out += g * 20;
                    {results}
                    *out++ = amd_pack(convert_float4(as_uchar4(in[g])));
                    *out++ = amd_sad4(vload4(g, in), (uint4)7, 1);
                }}"
            );
            let conversions = [('U', "uint"), ('I', "int"), ('F', "float"), ('L', "ulong")];
            let macros = conversions.map(|(name, ty)| format!(" -D{name}=convert_{ty}{lanes}")).concat();
            let (out, input) = (cl.allocate::<u32>(256 * 20)?, cl.buffer(&INPUT)?);
            let program = cl.build(source, &format!("-Werror {options}{macros}"))?;
            cl.queue.launch(&program.kernel("run")?, &[&out, &input], 256)?;
            for (g, got) in cl.queue.read(&out)?.chunks(20).enumerate() {
                for ((case, reference), &got) in CASES.iter().zip(got) {
                    assert_eq!(got, reference(INPUT[g], INPUT[g + 256], INPUT[g + 512]), "{case} of work-item {g}");
                }
                let distances: u32 = INPUT[g * 4..][..4].iter().map(|&word| distance(word, 7, false)).sum();
                assert_eq!(got[18..], [INPUT[g], distances + 1]);
            }
        }
        Ok(())
    });
}
