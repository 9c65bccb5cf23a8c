//! What we emit has no undefined behaviour that the source did not have. No driver is sure to punish these, so the
//! tests look at the code.

use std::collections::HashSet;

use pyroclast_compiler::Target;
use pyroclast_compiler::back::vulkan::VulkanTarget;
use spirv::{Decoration, ExecutionMode, Op};

use crate::harness::*;

/// The instructions of a kernel with these statements.
fn emitted(body: &str, target: &Target) -> Vec<(Op, Vec<u32>)> {
    let source = format!("kernel void k(global int *out, global float *in) {{ {body} }}");
    let executable = compile_for(target, &source, "");
    let module: Vec<u32> = executable.kernels[0].code.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut words = &module[5..];
    let next = || {
        let instruction = words.split_off(..*words.first()? as usize >> 16)?;
        Some((Op::from_u32(instruction[0] & 0xffff)?, instruction[1..].to_vec()))
    };
    std::iter::from_fn(next).collect()
}

fn first(code: &[(Op, Vec<u32>)], op: Op) -> Option<usize> {
    code.iter().position(|instruction| instruction.0 == op)
}

#[test]
fn a_guarded_conversion_stays_behind_its_guard() {
    let code = emitted("float x = *in; int r = 0; if (fabs(x) < 1e9f) r = (int)x; *out = r;", &Target::generic());
    assert!(first(&code, Op::BranchConditional).is_some_and(|guard| Some(guard) < first(&code, Op::ConvertFToS)));
}

#[test]
fn no_value_is_undefined_where_paths_meet() {
    let body = "for (int i = 0; i < *out; i++) { if (in[i] > 0) { int x = out[i]; if (x) { out[1] = x; return; } } }";
    let code = emitted(body, &Target::generic());
    assert!(first(&code, Op::Phi).is_some() && first(&code, Op::Undef).is_none());
}

#[test]
fn a_byte_is_not_merged_into_a_word_that_was_never_set() {
    let body = "int words[4]; ((char *)words)[*out] = 1; words[out[1]] = 2; *out = ((char *)words)[out[2]];";
    let code = emitted(body, &Target::generic());
    let code = &code[first(&code, Op::Store).expect("it stores")..];
    assert_eq!(code[..first(code, Op::Load).expect("it loads")].iter().filter(|it| it.0 == Op::Store).count(), 4);
    let body = "uint words[99]; ((uchar *)words)[g] = 7; words[98 - l % 9] = g; out[g] = ((uchar *)words)[g] + words[98 - g % 64 % 9];";
    assert_kernel(body, |g| 7 + g as u32);
}

#[test]
fn only_arithmetic_is_marked_as_exact() {
    let code = emitted("*out = (float)*out * *in; in[1] = (double)*out / 3;", &Target::generic());
    let is_mark = |(op, words): &&(Op, Vec<u32>)| *op == Op::Decorate && words[1] == Decoration::NoContraction as u32;
    let marked: HashSet<_> = code.iter().filter(is_mark).map(|(_, words)| words[0]).collect();
    let body = &code[first(&code, Op::Function).expect("there is a function")..];
    let conversions = body.iter().filter(|(op, _)| matches!(op, Op::ConvertSToF | Op::FConvert));
    assert!(!marked.is_empty() && conversions.into_iter().all(|(_, words)| !marked.contains(&words[1])));
}

#[test]
fn the_newer_float_controls_cover_every_instruction() {
    let code = emitted(
        "*in = fmin(*in, 0.0f) + 1;",
        &Target::Vulkan(VulkanTarget { float_controls2: true, ..VulkanTarget::generic() }),
    );
    let (_, mode) = &code[first(&code, Op::ExecutionModeId).expect("there is a default")];
    assert_eq!(mode[1], ExecutionMode::FPFastMathDefault as u32);
    assert!(code.iter().any(|(op, words)| *op == Op::Constant && words[1..] == [mode[3], 0]), "it allows nothing");
}
