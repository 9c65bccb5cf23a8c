//! Cuts accesses into those that PTX has, with the constant part of each address on the outside, where it goes into
//! the instruction. Local and private addresses are worked out in 32 bits.

use crate::abi::descriptor::KernelDescriptor;
use crate::abi::facts::ALIGNMENT;
use crate::back::common::address::{Index, split_constant};
use crate::back::common::chunks::in_chunks;
use crate::back::ptx::emit::LOCAL_BLOCK;
use crate::back::ptx::statements::Statements;
use crate::ir::{Access, Builder, Function, IntOp, Op, Place, Purity, Space, Type, Values};
use crate::opt::rewrite_all;

pub fn run(function: &mut Function) {
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        let Place::Memory(space) = data.op.place()? else { return None };
        let is_narrow = matches!(space, Space::Local | Space::Private);
        let index = is_narrow.then(|| Index::new(builder, data.args[0], 0, 1));
        let (variable, constant) = match space {
            Space::Global => split_constant(builder, data.args[0]),
            _ => (data.args[0], 0),
        };
        let address_at = |builder: &mut Builder, offset: u32| match &index {
            Some(index) => {
                let word = index.plus(builder, offset);
                builder.unsigned(word, Type::I64)
            }
            None => builder.offset_by(variable, (constant as u64).wrapping_add(offset.into())),
        };
        let (Op::Load(access) | Op::Store(access)) = data.op else {
            let args = [&[address_at(builder, 0)], &data.args[1..]].concat();
            return Some(builder.effect(data.op, &args, builder.function.result_type(inst), data.results().len()));
        };
        Some(in_chunks(builder, inst, access.align, |builder, chunk| {
            (Access { align: chunk.bytes(), ..access }, address_at(builder, chunk.offset))
        }))
    });
}

/// A local argument is an offset in the local block, which need not start at address 0. The mask shows the assembler
/// how it is aligned.
pub fn locate_local_arguments(function: &mut Function, descriptor: &KernelDescriptor, statements: &mut Statements) {
    let arguments = descriptor.pointer_arguments();
    if !arguments.values().any(|&space| space == Space::Local) {
        return;
    }
    rewrite_all(function, |builder, inst| {
        let op @ Op::Payload(at) = builder.function.insts[inst].op else { return None };
        (arguments.get(&at) == Some(&Space::Local)).then(|| {
            let start = statements.word(builder, (&format!("mov.u32 $0, {LOCAL_BLOCK};"), Purity::Pure), &[]);
            let offset = builder.op(op, &[], Type::I32);
            let address = builder.int(IntOp::Add, offset, start);
            Values::from_elem(builder.int_with(IntOp::And, address, ALIGNMENT.wrapping_neg()), 1)
        })
    });
}
