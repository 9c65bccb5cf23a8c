//! These run the clang that `PYROCLAST_CLANG` names, as the build does.

use std::os::unix::fs::PermissionsExt;
use std::{env, fs};

use super::*;
use crate::front::options::Stage;

fn clang() -> Clang {
    Clang::find(env::var_os("PYROCLAST_CLANG").map(PathBuf::from).as_deref()).unwrap()
}

fn translate_with(source: &Source, options: &str, clang: &Clang) -> Result<Translation> {
    translate(source, &Options::parse(options.as_bytes(), Stage::Compile).unwrap(), &crate::generic_machine(), clang)
}

#[track_caller]
fn accepted(text: impl AsRef<[u8]>, options: &str) -> Translation {
    let translation = translate_with(&Source::new(text.as_ref()), &format!("-Werror {options}"), &clang());
    translation.unwrap_or_else(|error| panic!("with '{options}': {error}"))
}

fn contains_opcode(translation: &Translation, op: spirv::Op) -> bool {
    let mut rest = &translation.spirv[5..];
    std::iter::from_fn(|| rest.split_off(..(*rest.first()? >> 16) as usize)).any(|words| words[0] & 0xffff == op as u32)
}

#[test]
fn messages_name_the_file_and_line() {
    let text = b"\n#warning careful\n#include \"a/b.h\"";
    let headers = [Header { name: "a/b.h", text: b"\n\n\nint broken = ;" }];
    let error = translate_with(&Source { name: "my é.cl", text, headers: &headers }, "", &clang()).err().unwrap();
    let Error::Program(log) = error else { panic!("{error}") };
    assert!(log.contains("my é.cl:2:2: warning: careful") && log.contains("a/b.h:4:14: error"), "{log}");
}

#[test]
fn sources_as_people_save_them_give_the_same_module() {
    let clean = accepted("// cafe\n#define N \\\n 1\nkernel void k(global int *p) { *p = N + __LINE__; }\n", "");
    let saved = b"\xef\xbb\xbf// caf\xe9\r\n\xef\xbb\xbf#define N \\\r\n 1\r\nkernel void k(global int *p) { *p = N + __LINE__; }\0\0";
    assert_eq!(accepted(saved, "").spirv, clean.spirv);
}

#[test]
fn the_first_embedded_header_of_a_name_hides_the_others() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("n.h"), "#error the file").unwrap();
    let headers = [
        Header { name: "n.h", text: b"#include \"../up.h\"" },
        Header { name: "n.h", text: b"#error the second" },
        Header { name: "../up.h", text: b"#include <x/y.h>" },
        Header { name: "x/y.h", text: b"#include \"z.h\"" },
        Header { name: "x/z.h", text: b"#define FOUND 1" },
    ];
    let source = Source { headers: &headers, ..Source::new(b"#include \"n.h\"\nconstant int n = FOUND;") };
    translate_with(&source, &format!("-I {}", folder.path().display()), &clang()).unwrap();
}

#[test]
fn included_files_are_listed_and_kept_out_of_the_log() {
    let folder = tempfile::Builder::new().prefix("dé jà").tempdir().unwrap();
    fs::write(folder.path().join("a.h"), "#include \"b.h\"").unwrap();
    fs::write(folder.path().join("b.h"), "").unwrap();
    let translation = accepted("#include <a.h>", &format!("-I \"{}\"", folder.path().display()));
    assert_eq!(translation.included, ["a.h", "b.h"].map(|name| folder.path().join(name)));
    assert_eq!(translation.log, "");
}

#[test]
fn macros_follow_the_target_and_the_options() {
    let holds = |condition: &str, options| accepted(format!("#if !({condition})\n#error\n#endif"), options);
    holds("__OPENCL_VERSION__ == 310 && __OPENCL_C_VERSION__ == 120 && __ENDIAN_LITTLE__ && __IMAGE_SUPPORT__", "");
    holds("cl_khr_subgroup_rotate && !__opencl_c_generic_address_space && !FP_FAST_FMAF && !__FAST_RELAXED_MATH__", "");
    holds("__OPENCL_C_VERSION__ == CL_VERSION_3_1 && __opencl_c_subgroups && __opencl_c_pipes", "-cl-std=CL3.1");
    holds("__FAST_RELAXED_MATH__ && N == 3", "-cl-fast-relaxed-math -D 'N=1 + 2'");
    accepted("#pragma OPENCL EXTENSION cl_khr_subgroup_rotate : enable", "");
}

#[test]
fn a_constant_scalar_can_be_taken_as_a_vector() {
    let source = "kernel void k(global uchar4 *p, constant int *c, volatile global short2 *v) {
        p[0] = as_uchar4(0x01020304) + as_uchar4(as_short2(*c)) + as_uchar4(*v) + as_uchar4(as_uint2(5L).y);
    }";
    for options in ["", "-cl-std=CL2.0", "-cl-std=CLC++"] {
        assert!(!contains_opcode(&accepted(source, options), spirv::Op::SpecConstantOp));
    }
}

#[test]
fn floats_can_be_compared_and_exchanged() {
    let source =
        "kernel void k(global atomic_float *f, local atomic_double *d, global atomic_uint *u, global int *ok) {
        float old_f = 1; double old_d[1] = { 1 }; uint old_u = 1;
        ok[0] = atomic_compare_exchange_strong(f, &old_f, 2);
        ok[1] = atomic_compare_exchange_weak_explicit(d, old_d, 2.5, memory_order_relaxed, memory_order_relaxed);
        ok[2] = atomic_compare_exchange_weak(u + 1, &old_u, 2);
    }";
    for options in ["-cl-std=CL2.0", "-cl-std=CL3.0", "-cl-std=CLC++2021"] {
        assert!(contains_opcode(&accepted(source, options), spirv::Op::AtomicCompareExchange));
    }
}

#[test]
fn the_prelude_supplies_missing_built_ins() {
    let source = "kernel void k(global uint *p, global long *q) {
        p[0] = __builtin_add_overflow(p[1], p[2], p + 3) + __builtin_mul_overflow(q[0], p[1], q);
        p[1] = dot_4x8packed_uu_uint(p[0], 3) + intel_sub_group_shuffle(p[0], 1) + intel_sub_group_block_read2(p).y;
    }";
    for options in ["-Dtype=1 -Da=1 -Dresult=1", "-cl-std=CLC++"] {
        let translation = accepted(source, options);
        for op in [spirv::Op::UDot, spirv::Op::SubgroupShuffleINTEL, spirv::Op::SubgroupBlockReadINTEL] {
            assert!(contains_opcode(&translation, op), "{op:?}");
        }
    }
}

#[test]
fn a_tool_that_crashes_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let crash = folder.path().join("crash");
    fs::write(&crash, "#!/bin/sh\nkill -SEGV $$\n").unwrap();
    fs::set_permissions(&crash, fs::Permissions::from_mode(0o755)).unwrap();
    let message = translate_with(&Source::new(b""), "", &Clang { path: crash.clone() }).err().unwrap().to_string();
    assert!(message.contains(crash.to_str().unwrap()) && message.contains("crashed"), "{message}");
}

#[test]
fn assembly_keeps_its_text_and_its_constraints() {
    let headers =
        [Header { name: "a.h", text: br#"#define ADD(x, y) asm volatile("add %0, %1;" : "+f"(x) : "l"(y))"# }];
    let text = b"#include \"a.h\"\nkernel void k(global float *p, long n) { ADD(*p, n); }";
    let translation = translate_with(&Source { headers: &headers, ..Source::new(text) }, "", &clang()).unwrap();
    let operands = ["add $0, $1;", "=fr,l,0"].map(writer::literal_string).concat();
    assert!(translation.spirv.windows(operands.len()).any(|words| words == operands));
    assert!(contains_opcode(&translation, spirv::Op::AsmCallINTEL));
    accepted("constant int asm = 1, typeof = 2;", "");
}
