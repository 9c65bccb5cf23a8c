//! What holds of a kernel from some pass of this back end on.

use crate::ir::verify::forbid;
use crate::ir::{Def, Function, Op, Place, Space};

pub fn no_calls(function: &Function) -> Result<(), String> {
    forbid(function, "a call", |data| data.op.is_call())
}

pub fn images_are_bound(function: &Function) -> Result<(), String> {
    forbid(function, "not bound to one image", |data| match data.op {
        Op::Image(_) => function.bits(data.args[0]).is_none(),
        op => matches!(op, Op::ImageFact(_)),
    })
}

/// Only global memory is reached by address, and no variable has a symbolic one.
pub fn memory_is_laid_out(function: &Function) -> Result<(), String> {
    forbid(function, "not laid out", |data| {
        matches!(data.op.place(), Some(Place::Memory(space)) if space != Space::Global)
            || data.args.iter().any(|&arg| matches!(function.def(arg), Def::Address(..)))
    })
}

pub fn payload_is_laid_out(function: &Function) -> Result<(), String> {
    forbid(function, "not in the payload", |data| matches!(data.op, Op::Implicit(_)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::text;
    use crate::ir::verify::Rule;

    #[test]
    fn each_rule_tells_what_breaks_it_from_what_keeps_it() {
        let fetch = "a: i32, b: i32, c: i32, d: i32 = image.fetch.bits";
        let cases: [(Rule, String, String); _] = [
            (images_are_bound, format!("{fetch} x, x, x, x"), format!("{fetch} 0:i32, x, x, x")),
            (images_are_bound, "a: i32 = image_fact.mode 0:i32".into(), "a: i32 = mode.0".into()),
            (memory_is_laid_out, "store.local.4 0:i64, x".into(), "store.array.local.i32.1.4 0:i32, x".into()),
            (memory_is_laid_out, "store.global.4 &data, x".into(), "store.global.4 8:i64, x".into()),
            (no_calls, "call.fn0 x".into(), "fence x, x".into()),
            (payload_is_laid_out, "a: i64 = implicit.zero".into(), "a: i64 = payload.8".into()),
        ];
        for (rule, broken, kept) in cases {
            let check =
                |line| rule(&text::parse(&format!("kernel \"k\" {{\nb(x: i32):\n{line}\nreturn\n}}")).unwrap().1[0]);
            assert!(check(&broken).is_err(), "{broken}");
            assert_eq!(check(&kept), Ok(()));
        }
    }
}
