//! What a first OpenCL program does. These also show the harness at work.

use crate::harness::*;

#[test]
fn adds_two_vectors() -> Result {
    let cl = Session::open()?;
    let source = "kernel void add(global int *sum, global const int *term, int scale) {
        sum[get_global_id(0)] += scale * term[get_global_id(0)];
    }";
    let (sum, term) = (cl.buffer(&[1, 2, 3])?, cl.buffer(&[10, 20, 30])?);
    cl.queue.launch(&cl.build(source, "")?.kernel("add")?, &[&sum, &term, &-2_i32], 3)?;
    assert_eq!(cl.queue.read(&sum)?, [-19, -38, -57]);
    Ok(())
}

#[test]
fn work_items_know_their_ids() {
    assert_kernel("out[g] = in[g] ^ l;", |g| INPUT[g] ^ (g % 64) as u32);
}

#[test]
fn a_failed_build_names_the_line() -> Result {
    let error = Session::open()?.build("kernel void k() {\n  undeclared = 1;\n}", "").unwrap_err();
    assert_eq!(error.code, CL_BUILD_PROGRAM_FAILURE);
    assert!(error.detail.contains(":2:") && error.detail.contains("undeclared"), "{error}");
    Ok(())
}

#[test]
fn a_kernel_prints_to_standard_output() {
    let printed = Child::new().run(|_| {
        let cl = Session::open()?;
        cl.queue.launch(&cl.build(r#"kernel void k(int n) { printf("%d\n", n); }"#, "")?.kernel("k")?, &[&42], 1)?;
        cl.queue.finish()
    });
    assert_eq!(printed.stdout, "42\n");
}

#[test]
fn a_full_printf_buffer_gives_the_records_that_fit_and_tells_the_others() {
    const ITEMS: usize = 200_000;
    let printed = Child::new().run(|_| {
        let cl = Session::open()?;
        let source = r#"kernel void k(global int *status, int n) { status[get_global_id(0)] = printf("%d\n", n); }"#;
        let (kernel, status) = (cl.build(source, "")?.kernel("k")?, cl.allocate::<i32>(ITEMS)?);
        cl.queue.launch(&kernel, &[&status, &7], ITEMS)?;
        let status = cl.queue.read(&status)?;
        assert!(status.contains(&-1));
        println!("{}", status.iter().filter(|&&status| status == 0).count());
        Ok(())
    });
    let (records, count) = printed.stdout.trim_end().rsplit_once('\n').expect("records and their count");
    assert!(records.lines().all(|line| line == "7"));
    assert_eq!(records.lines().count().to_string(), count);
}

#[test]
fn a_type_hint_keeps_its_signedness() -> Result {
    let program =
        Session::open()?.build("#define T uint4\nkernel __attribute__((vec_type_hint(T))) void k() {}", "")?;
    assert_eq!(program.kernel("k")?.info_string(CL_KERNEL_ATTRIBUTES)?, "vec_type_hint(uint4)");
    Ok(())
}
