//! The corners of C that real kernels use, and the options that real applications pass.

use crate::harness::*;

fn source_of(declarations: &str, body: &str) -> String {
    format!(
        "{declarations}
        kernel void run(global uint *out, global const uint *in) {{ uint g = get_global_id(0); {body} }}"
    )
}

#[track_caller]
fn assert_built_with(options: &str, declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    let source = source_of(declarations, body);
    let got = Session::open().and_then(|cl| run_standard_kernel(&cl, &cl.build(source, options)?));
    assert_words(&got.expect("the kernel builds and runs"), &Vec::from_iter((0..256).map(expected)));
}

#[track_caller]
fn assert_built(declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    assert_built_with("", declarations, body, expected);
}

#[test]
fn a_function_may_be_named_like_a_built_in() {
    let function = "int convert_index(int x) { return x * x + 1; }";
    let body = "out[g] = convert_index(g);";
    assert_built(&format!("__attribute__((overloadable)) {function}"), body, |g| g * g + 1);
    assert_built_with("-cl-std=CLC++2021", function, body, |g| g * g + 1);
}

#[test]
fn an_overload_stands_beside_the_built_in_ones() {
    let overloads = "__attribute__((overloadable)) float abs(float x) { return 7; }
        __attribute__((overloadable)) int min(int a, int b, int c) { return min(min(a, b), c); }";
    let body = "out[g] = abs(-16777217 - (int)g) + (int)abs(1.0f) + min((int)g, 9, 5);";
    assert_built(overloads, body, |g| 16_777_217 + g + 7 + g.min(5));
    let atomic = "__attribute__((overloadable)) void atomic_max(volatile global float *p, float v) {
        atomic_max((volatile global int *)p, as_int(v)); }";
    assert_built(atomic, "atomic_max((global float *)out + g, 2.0f);", |_| 2f32.to_bits());
}

#[test]
fn a_table_may_have_more_elements_than_a_spirv_instruction_holds() {
    let entry = |index: u32| index.wrapping_mul(2_654_435_761) >> 16;
    let entries: String = (0..140_000).map(|index| format!("{},", entry(index))).collect();
    let body = "out[g] = table[in[g] % 140000] + table[139999];";
    let table = format!("constant ushort table[] = {{{entries}}};");
    assert_built(&table, body, |g| entry(INPUT[g as usize] % 140_000) + entry(139_999));
}

#[test]
fn a_definition_may_be_longer_than_an_argument_of_a_process() {
    let entries: String = (1_000_000..1_020_000).map(|entry| format!("{entry},")).collect();
    let (options, body) = (format!("-DENTRIES={entries}"), "out[g] = table[g * 78];");
    assert_built_with(&options, "constant uint table[] = {ENTRIES};", body, |g| 1_000_000 + g * 78);
}

#[test]
fn the_flags_of_a_barrier_may_be_a_parameter() {
    let meet = "void meet(cl_mem_fence_flags flags) { mem_fence(flags); barrier(flags); }";
    for flags in ["CLK_LOCAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE | in[0] & CLK_GLOBAL_MEM_FENCE"] {
        let body = format!("local uint ids[64]; ids[g % 64] = g; meet({flags}); out[g] = ids[63 - g % 64];");
        assert_built(meet, &body, |g| g ^ 63);
    }
}

#[test]
fn arrays_may_be_empty_or_open_ended() {
    let body = "union { uchar bytes[8]; uint words[0]; } key;
        for (int i = 0; i < 8; i++) key.bytes[i] = g + i;
        out[g] = key.words[g % 2] + ((global const List *)in)->items[g];";
    assert_built("typedef struct { uchar count; uint items[]; } List;", body, |g| {
        let word = u32::from_le_bytes([0, 1, 2, 3].map(|byte| (g + g % 2 * 4 + byte) as u8));
        word.wrapping_add(INPUT[g as usize + 1])
    });
}

#[test]
fn constants_may_point_at_each_other() {
    let nodes = "typedef struct Node { constant struct Node *next; int value; } Node;
        extern constant Node last;
        constant Node nodes[2] = {{nodes + 1, 1}, {&last, 20}};
        constant Node last = {nodes, 300};";
    let body = "constant Node *node = nodes; for (int i = 0; i < g % 5; i++) node = node->next; out[g] = node->value;";
    assert_built(nodes, body, |g| [1, 20, 300][g as usize % 5 % 3]);
}

#[test]
fn attributes_of_functions_change_no_result() {
    let functions = "__attribute__((used)) static int a(int x) { return x + 1; }
        inline __attribute__((noinline)) int b(int x) { return x * 3; }
        __attribute__((annotate(\"note\"))) int c(int x) { return x ^ 5; }
        int d(int) __attribute__((alias(\"c\")));";
    assert_built(functions, "out[g] = d(b(a(g)));", |g| ((g + 1) * 3) ^ 5);
}

#[test]
fn empty_assembly_keeps_its_operands() {
    let body =
        r#"uint x = g; __asm__ volatile("" : "+r"(x)); out[g] = x; __asm__ volatile("" ::: "memory"); out[g]++;"#;
    assert_built("", body, |g| g + 1);
}

#[test]
fn a_reinterpretation_may_stand_outside_functions() {
    assert_built("constant int bytes = sizeof(as_uchar4(0u));", "out[g] = bytes;", |_| 4);
}

#[test]
fn a_pointer_to_a_vector_may_be_passed_for_one_to_its_lanes() {
    let body = "float4 v = (float4)(1, 2, 3, 4); out[g] = lane(&v, g % 4);";
    assert_built("float lane(float *p, int i) { return p[i]; }", body, |g| g % 4 + 1);
}

#[test]
fn a_literal_may_be_a_long_double() {
    assert_built("", "out[g] = g * (float)2.5L + sizeof(1.0L);", |g| g * 5 / 2 + 8);
}

#[test]
fn a_block_is_called() {
    let body = "uint (^add)(uint) = ^(uint x) { return x + g; }; out[g] = add(twice(g));";
    assert_built_with("-cl-std=CL2.0", "uint (^twice)(uint) = ^(uint x) { return 2 * x; };", body, |g| 3 * g);
}

#[test]
fn a_source_ends_at_its_first_nul() -> Result {
    let cl = Session::open()?;
    let source = [source_of("", "out[g] = 6;").as_bytes(), b"\0\xcd\xcd"].concat();
    assert_eq!(run_standard_kernel(&cl, &cl.build(source, "")?)?[0], 6);
    Ok(())
}

#[test]
fn options_keep_character_literals_and_windows_paths() {
    assert_built_with(r"-I C:\a\ -DMODE='n' -I C:\kernels\", "", "int n = 3; out[g] = MODE;", |_| b'n'.into());
}

#[test]
fn the_options_of_other_drivers_are_taken() -> Result {
    assert_built_with("-x cl -gline-tables-only -I \"\"", "", "out[g] = g;", |g| g);
    assert_built_with(
        "-x clc++",
        "template<int N> uint times(uint x) { return N * x; }",
        "out[g] = times<3>(g);",
        |g| 3 * g,
    );
    let log = Session::open()?.build(source_of("", ""), "-cl-nv-maxrregcount=32")?.log()?;
    assert!(log.contains("-cl-nv-maxrregcount=32"), "{log}");
    Ok(())
}

#[test]
fn text_in_memory_is_printed() {
    let printed = Child::new().run(|_| {
        let source = r#"kernel void k(global char *text) {
            char own[] = "mine"; own[0] = text[0]; printf("[%s|%.2s|%.*s|%s]\n", text, text, 3, own, "literal"); }"#;
        let cl = Session::open()?;
        cl.queue.launch(&cl.build(source, "")?.kernel("k")?, &[&cl.buffer(b"hey\0")?], 1)?;
        cl.queue.finish()
    });
    assert!(printed.stdout.contains("[hey|he|hin|literal]\n"), "{}", printed.stdout);
}
