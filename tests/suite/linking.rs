//! Programs of several units, and modules that import built-ins.

use crate::harness::*;

/// Links the sources with a kernel that sees `declarations` and computes `expression` of `x`, which is 4.
fn linked_value(declarations: &str, expression: &str, sources: &[&str], options: &str) -> Result<u32> {
    let kernel = format!(
        "{declarations}
        kernel void run(global uint *out, global const uint *in) {{ uint x = get_global_id(0); out[x] = {expression}; }}"
    );
    let cl = Session::open()?;
    let program = cl.compile_and_link(&[&[kernel.as_str()], sources].concat(), options)?;
    Ok(run_standard_kernel(&cl, &program)?[4])
}

#[test]
fn an_array_may_be_declared_without_its_size() -> Result {
    let table = "constant int primes[] = {2, 3, 5, 7, 11};";
    assert_eq!(linked_value("extern constant int primes[];", "primes[x % 5]", &[table], "")?, 11);
    Ok(())
}

#[test]
fn inline_functions_follow_c99() -> Result {
    let twice = "inline int twice(int x) { return 2 * x; }";
    let other = format!("{twice} extern inline int cube(int x) {{ return twice(x) * x * x / 2; }}");
    assert_eq!(linked_value(&format!("{twice} int cube(int);"), "twice(cube(x))", &[&other], "")?, 128);
    Ok(())
}

#[test]
fn a_strong_definition_beats_a_weak_one() -> Result {
    let weak = "__attribute__((weak)) int hook(int x) { return 1; } __attribute__((weak)) constant int extra = 1;";
    let strong = "int hook(int x) { return x * 10; } constant int extra = 2;";
    assert_eq!(linked_value(weak, "hook(x) + extra", &[strong], "")?, 42);
    assert_eq!(linked_value(weak, "hook(x) + extra", &[weak], "")?, 2);
    Ok(())
}

#[test]
fn two_definitions_do_not_link() {
    for definition in ["int twin(int x) { return x; }", "constant int twin = 1;"] {
        let error = linked_value(definition, "x", &[definition], "").unwrap_err();
        assert_eq!(error.code, CL_LINK_PROGRAM_FAILURE);
        assert!(error.detail.contains("`twin` is defined more than once"), "{error}");
    }
}

#[test]
fn linking_takes_the_options_of_compiling() -> Result {
    assert_eq!(linked_value("", "x + N", &[], "-DN=3 -I nowhere -cl-no-signed-zeroes")?, 7);
    Ok(())
}

#[test]
fn a_module_may_import_a_built_in_by_its_mangled_name() -> Result {
    use spirv::{Capability, Op};
    let text = |text: &[u8]| -> Vec<u32> { text.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect() };
    let [void, int, pointer, import_type, kernel_type, seventeen, import, kernel, out] = [1, 2, 3, 4, 5, 6, 7, 8, 9];
    let instructions: [(Op, &[u32]); 22] = [
        (Op::Capability, &[Capability::Addresses as u32]),
        (Op::Capability, &[Capability::Linkage as u32]),
        (Op::Capability, &[Capability::Kernel as u32]),
        (Op::MemoryModel, &[2, 2]),
        (Op::EntryPoint, &[6, kernel, b'k'.into()]),
        (Op::Decorate, &[vec![import, 41], text(b"_Z10atomic_maxPU3AS1Vii\0"), vec![1]].concat()),
        (Op::TypeVoid, &[void]),
        (Op::TypeInt, &[int, 32, 0]),
        (Op::TypePointer, &[pointer, 5, int]),
        (Op::TypeFunction, &[import_type, int, pointer, int]),
        (Op::TypeFunction, &[kernel_type, void, pointer]),
        (Op::Constant, &[int, seventeen, 17]),
        (Op::Function, &[int, import, 0, import_type]),
        (Op::FunctionParameter, &[pointer, 10]),
        (Op::FunctionParameter, &[int, 11]),
        (Op::FunctionEnd, &[]),
        (Op::Function, &[void, kernel, 0, kernel_type]),
        (Op::FunctionParameter, &[pointer, out]),
        (Op::Label, &[12]),
        (Op::FunctionCall, &[int, 13, import, out, seventeen]),
        (Op::Return, &[]),
        (Op::FunctionEnd, &[]),
    ];
    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0000, 0, 14, 0];
    for (op, operands) in instructions {
        words.extend([(operands.len() as u32 + 1) << 16 | op as u32].iter().chain(operands));
    }
    let cl = Session::open()?;
    let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
    let (program, out) = (cl.program_from_il(&bytes)?.built("")?, cl.buffer(&[-20])?);
    cl.queue.launch(&program.kernel("k")?, &[&out], 1)?;
    assert_eq!(cl.queue.read(&out)?, [17]);
    Ok(())
}
