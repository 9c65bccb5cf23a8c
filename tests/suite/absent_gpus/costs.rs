//! The instructions that the basic operations take on each GPU, against the bounds in `costs.txt`.

use std::collections::HashMap;

use super::{GPUS, Gpu, make_pipeline, stored_row};
use crate::harness::*;

const STORED: &str = include_str!("costs.txt");
const TYPES: [&str; 2] = ["float", "double"];
/// The first only moves its operands, and its count is taken off the others'.
const OPERATIONS: [(&str, &str); 9] = [
    ("copy", "y"),
    ("fma", "fma(x, y, z)"),
    ("mad", "x * y + z"),
    ("divide", "x / y"),
    ("sqrt", "sqrt(x)"),
    ("exp", "exp(x)"),
    ("log", "log(x)"),
    ("sin", "sin(x)"),
    ("pow", "pow(x, y)"),
];
const MARK: &str = "now compiling ";

/// All kernels load and store the same. The local argument keeps them from being compiled ahead, side by side.
fn source(ty: &str) -> String {
    let kernel = |(name, expression)| {
        format!(
            "__attribute__((reqd_work_group_size(64, 1, 1))) kernel void {name}(global {ty}4 *p, local int *unused) {{
                {ty}4 v = p[get_local_id(0)];
                {ty} x = v.x, y = v.y, z = v.z;
                p[get_local_id(0)] = ({ty}4)(x, y, z, v.w);
                p[get_local_id(0) + 64].x = {expression};
            }}\n"
        )
    };
    OPERATIONS.map(kernel).concat()
}

/// By type and operation.
fn counts(gpu: &Gpu) -> HashMap<String, i32> {
    let ((variable, value), (before, after)) = (gpu.driver.statistics, gpu.driver.count_between);
    let printed = gpu.child().env(variable, value).run(|_| {
        let cl = Session::open()?;
        for ty in &TYPES[..1 + usize::from(cl.device.has_extension("cl_khr_fp64")?)] {
            let program = cl.build(source(ty), "")?;
            for (name, _) in OPERATIONS {
                eprintln!("{MARK}{ty} {name}");
                make_pipeline(&cl, &program.kernel(name)?)?;
            }
        }
        Ok(())
    });
    let count = |section: &str| {
        let count = section.rsplit_once(before).and_then(|(_, rest)| rest.split(after).next()?.trim().parse().ok());
        let count = count.unwrap_or_else(|| panic!("{} gave no count for {section}", gpu.name));
        (section.lines().next().unwrap_or_default().to_owned(), count)
    };
    printed.stderr.split(MARK).skip(1).map(count).collect()
}

#[test]
#[ignore = "needs Mesa's GPU drivers"]
fn basic_operations_keep_to_their_bounds() {
    let mut excesses = String::new();
    for gpu in &GPUS {
        let counts = counts(gpu);
        assert!(counts.contains_key("float copy"), "{} compiled nothing", gpu.name);
        for ty in TYPES {
            let Some(base) = counts.get(&format!("{ty} copy")) else { continue };
            let row = format!("{}/{ty}", gpu.name);
            let costs: Vec<_> =
                stored_row(STORED, "gpu").iter().map(|name| counts[&format!("{ty} {name}")] - base).collect();
            println!("{row} {costs:?}");
            let bounds: Vec<i32> = stored_row(STORED, &row).iter().flat_map(|bound| bound.parse()).collect();
            if bounds.len() != costs.len() || costs.iter().zip(&bounds).any(|(cost, bound)| cost > bound) {
                excesses += &format!("{row} takes {costs:?}, where {bounds:?} are allowed\n");
            }
        }
    }
    assert!(excesses.is_empty(), "{excesses}");
}
