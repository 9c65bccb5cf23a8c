//! Programs that cannot be built, and what their logs say.

use crate::harness::*;

fn assert_refused(source: &str, reason: &str) {
    let error = Session::open().unwrap().build(source, "").unwrap_err();
    assert_eq!(error.code, CL_BUILD_PROGRAM_FAILURE);
    assert!(error.detail.contains(reason), "{error}");
}

#[test]
fn recursion() {
    let source = "int odd(int n); int even(int n) { return n ? odd(n - 1) : 1; }
        int odd(int n) { return n ? even(n - 1) : 0; }
        kernel void k(global int *p) { *p = even(*p); }";
    assert_refused(source, "`even` is recursive");
}

#[test]
fn a_function_that_is_not_defined() {
    let source = "int missing(int);\nkernel void k(global int *p) { *p = missing(1); }";
    assert_refused(source, "<source>:2:37: error: the function `missing` is not defined");
}

#[test]
fn inline_assembly_of_another_device() {
    let source = "kernel void k(global int *p) {\n__asm__(\"v_mov_b32 %0, 1\" : \"=v\"(*p)); }";
    assert_refused(source, "<source>:2:1: error: inline assembly");
}

#[test]
fn a_built_in_of_clang_that_no_device_has() {
    assert_refused("kernel void k(global long *p) {\n*p = __builtin_readcyclecounter(); }", "<source>:2:6: error: ");
}

#[test]
fn a_call_that_folding_removes_needs_no_definition() {
    let source = "int missing(int); bool is_on(void) { return false; }
        kernel void k(global int *p) { *p = is_on() ? missing(1) : 2; }";
    Session::open().unwrap().build(source, "").unwrap();
}

#[test]
fn calls_that_double_at_each_level() {
    let levels: String =
        (1..40).map(|n| format!("void f{n}(global int *p) {{ f{0}(p); f{0}(p); }}\n", n - 1)).collect();
    let source =
        format!("void f0(global int *p) {{ p[*p] += 1; }} {levels} kernel void k(global int *p) {{ f39(p); }}");
    assert_refused(&source, "after inlining");
}

#[test]
fn many_kernels_that_each_call_a_large_function() {
    let levels: String =
        (1..14).map(|n| format!("void f{n}(global int *p) {{ f{0}(p); f{0}(p); }}\n", n - 1)).collect();
    let kernels: String = (0..400).map(|n| format!("kernel void k{n}(global int *p) {{ f13(p); }}\n")).collect();
    assert_refused(&format!("void f0(global int *p) {{ p[*p] += 1; }} {levels} {kernels}"), "operations in all");
}

#[test]
fn too_much_private_memory() {
    assert_refused("kernel void k(global int *p) { int a[1 << 20]; a[p[0]] = 1; *p = a[p[1]]; }", "private memory");
}

#[test]
fn too_many_nested_loops() {
    let loops = "for (int i = 0; i < p[0]; i++) ".repeat(40);
    assert_refused(&format!("kernel void k(global int *p) {{ {loops} p[1]++; }}"), "nested loops");
}
