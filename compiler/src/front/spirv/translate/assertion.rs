//! `assert` in DPC++'s modules. They carry a body for it that tells nobody, and count on the driver to replace it.

use super::Translator;
use crate::Result;
use crate::abi::descriptor::FailedAssertion;
use crate::front::spirv::reader::invalid;
use crate::ir::{Access, AtomicOp, Implicit, IntTest, Place, Space, Type, Value, Values};

pub const FUNCTION: &str = "__devicelib_assert_fail";

impl Translator<'_, '_> {
    /// The first work-item to fail writes a [`FailedAssertion`]. All go on, as others may wait for them at a barrier.
    pub(super) fn failed_assertion(&mut self, args: &[Value]) -> Result<()> {
        if args.len() != FailedAssertion::WORDS - 1 || !args.iter().all(|&arg| self.builder.ty(arg).is_int()) {
            return Err(invalid(format!("`{FUNCTION}` is called with the wrong arguments")));
        }
        let record = self.implicit(Implicit::AssertionRecord);
        let builder = &mut self.builder;
        let words: Values = args.iter().map(|&arg| builder.unsigned(arg, Type::I64)).collect();
        let (order, set) = (builder.relaxed(), builder.word(1));
        let before =
            builder.atomic(AtomicOp::Exchange, (Place::Memory(Space::Global), record), order, &[set], Type::I32);
        let is_first = builder.test_with(IntTest::Equal, before[0], 0);
        builder.if_then(is_first, |builder| {
            let address = builder.offset_by(record, 8);
            builder.store(Access::plain(Space::Global, 8), address, &words);
        });
        Ok(())
    }
}
