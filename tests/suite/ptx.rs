//! The PTX back end. Its modules go through NVIDIA's assembler, which needs no GPU.

use std::fs;
use std::path::Path;
use std::process::Command;

use pyroclast_compiler::back::ptx::{PtxTarget, Specialisation, specialise};
use pyroclast_compiler::facts::Facts;
use pyroclast_compiler::{Target, lower};
use random_kernels::{Abilities, Case, FloatCase, MemoryCase};

use crate::harness::*;
use crate::matrices;

/// The oldest that the back end serves, and the newest that the assembler knows.
const ARCHITECTURES: [u32; 2] = [50, 120];

const INLINE_ASSEMBLY: &str = r#"
    kernel void run(global uint *out, global const uint *in) {
        local uint shared[64];
        uint g = get_global_id(0), l = get_local_id(0), neighbour, lane;
        ulong product; float sum = 1; ushort low;
        shared[l] = in[g];
        barrier(CLK_LOCAL_MEM_FENCE);
        asm volatile("ld.shared.u32 %0, [%1];" : "=r"(neighbour) : "l"(&shared[l ^ 1]) : "memory");
        asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(neighbour), "n"(5));
        asm("{ .reg .f32 t; cvt.rn.f32.u32 t, %2; add.f32 %0, %0, t; cvt.u16.u32 %1, %2; }" : "+f"(sum), "=h"(low) : "r"(g));
        asm("bra L%=; L%=: mov.u32 %0, %%laneid;" : "=r"(lane));
        asm volatile("st.global.u32 [%0], %1;" :: "l"(out + g), "r"((uint)(product >> 8) + (uint)sum + low + lane) : "memory");
    }"#;

fn assemble(source: &str, options: &str) {
    assemble_for(&ARCHITECTURES, source, options);
}

fn assemble_for(architectures: &[u32], source: &str, options: &str) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let module = folder.path().join("module.ptx");
    let targets = architectures.iter().map(|&architecture| (architecture, false));
    // The last again, with kernels that check themselves.
    for (architecture, checks) in targets.chain(architectures.last().map(|&last| (last, true))) {
        let mut target = Target::Ptx(PtxTarget::generic(architecture));
        target.checks = checks;
        let executable = compile_for(&target, source, options);
        assert!(!executable.kernels.is_empty());
        let forms = executable.kernels.iter().flat_map(|kernel| [(kernel, false), (kernel, true)]);
        for (kernel, paired) in forms.filter(|(kernel, paired)| !paired || kernel.paired_code.is_some()) {
            let starts_early = architecture >= 90;
            let code = specialise(kernel, &Specialisation { paired, starts_early, ..Specialisation::default() });
            assert_eq!(code.matches("griddepcontrol.wait").count(), usize::from(starts_early));
            fs::write(&module, code).expect("the folder takes a file");
            // Optimising would take most of the time, and checks nothing more.
            let flags = ["-O0", &format!("-arch=sm_{architecture}"), "-o", "/dev/null"];
            succeed(Command::new("ptxas").args(flags).arg(&module));
        }
    }
}

#[test]
fn the_kernel_files_assemble() {
    let files = ["kernels", "ptx"].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir());
    for path in files.into_iter().flatten().flatten().flatten().map(|entry| entry.path()) {
        if path.extension().is_some_and(|extension| extension == "cl") {
            assemble(&fs::read_to_string(path).expect("the kernel's source"), "-cl-std=CL3.0");
        }
    }
}

/// The order is that of the machine code, as the assembler takes a read-only load to depend on nothing.
#[test]
fn a_kernel_that_starts_early_reaches_no_memory_before_its_wait() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (module, cubin) = (folder.path().join("module.ptx"), folder.path().join("module.cubin"));
    let sources = [
        include_str!("../../benches/kernels/triad.cl"),
        include_str!("../../benches/kernels/images.cl"),
        include_str!("../../benches/kernels/patterns.cl"),
        "kernel void k(global int *restrict out, constant int *in, int n) { for (int i = 0; i < 99; i++) out[i] = *in * n; }",
    ];
    for executable in sources.map(|source| compile_for(&Target::Ptx(PtxTarget::generic(90)), source, "")) {
        for kernel in &executable.kernels {
            let code = specialise(kernel, &Specialisation { starts_early: true, ..Specialisation::default() });
            fs::write(&module, code).expect("the folder takes a file");
            succeed(Command::new("ptxas").args(["-arch=sm_90", "-o"]).args([&cubin, &module]));
            let listing =
                String::from_utf8(succeed(Command::new("nvdisasm").arg("-c").arg(&cubin)).stdout).expect("text");
            let (before, _) = listing.split_once(" ACQBULK").expect("the kernel waits");
            let early =
                [" LDG", " LD.", " STG", " TEX", " TLD", " SU", " ATOM", " RED"].map(|name| before.contains(name));
            assert!(!early.contains(&true), "{before}");
        }
    }
}

#[test]
fn random_kernels_assemble() {
    fn of_seeds<C: Case>(count: u64) {
        let abilities = Abilities { generic_pointers: true, floats: [CL_FP_INF_NAN | CL_FP_DENORM; 3] };
        (0..count).map(|seed| C::new(seed, abilities)).for_each(|case| assemble(&case.source(), case.options()));
    }
    of_seeds::<MemoryCase>(10);
    of_seeds::<FloatCase>(20);
}

#[test]
fn matrices_assemble() {
    // Between them, these have each type, sign and shape.
    let names = [
        "half_half_half_16x8x16",
        "bfloat16_bfloat16_float_16x16x16",
        "char_char_int_16x16x32_sat",
        "uchar_char_int_16x8x16",
    ];
    names.into_iter().for_each(|name| assemble_for(&[80], matrices::SOURCE, &matrices::Product::named(name).options()));
    assemble_for(&[120], include_str!("../../examples/gemm.cl"), "-cl-std=CL3.0 -DLANES=32");
}

#[test]
fn inline_assembly_assembles() {
    assemble(INLINE_ASSEMBLY, "");
}

#[test]
fn inline_assembly_runs_where_the_vendor_is_nvidia_and_is_refused_elsewhere() -> Result {
    let cl = Session::open()?;
    if cl.device.info_string(CL_DEVICE_VENDOR)?.contains("NVIDIA") {
        let expected = |g: usize| (((u64::from(INPUT[g ^ 1]) * 5) >> 8) as usize + 1 + 2 * g + g % 32) as u32;
        assert_kernel(INLINE_ASSEMBLY, expected);
    } else {
        let refusal = cl.build(INLINE_ASSEMBLY, "").expect_err("only NVIDIA's GPUs run PTX").to_string();
        assert!(refusal.contains("inline assembly on this device is not supported"), "{refusal}");
    }
    Ok(())
}

#[test]
fn a_loop_that_runs_several_rounds_at_a_time_is_challenged_by_its_rolled_form() {
    let source = "kernel void k(global int *restrict out, global int *in, int count) {
        for (int at = get_local_id(0); at < count; at += 256) out[at] = in[at] + 1;
    }";
    let target = Target::Ptx(PtxTarget::generic(90));
    let program = build_for(&target, source, "");
    let general = program.executable.expect("a build gives an executable");
    let made = lower::tailor((&program.units, &general), &target, None, 0, &Facts::default()).expect("it is tailored");
    let loads = |kernel| specialise(kernel, &Specialisation::default()).matches("ld.global").count();
    assert!(loads(&made.plain) > 1);
    assert_eq!(made.others.iter().map(loads).min(), Some(1));
}
