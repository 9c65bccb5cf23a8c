//! Arithmetic, comparisons and casts. LLVM's integers of one bit are SPIR-V's booleans, which have their own instructions.

use spirv::{Op, StorageClass};

use super::super::bitcode::{Binary, Cast, entry};
use super::super::writer::{Id, Type, Value};
use super::Translator;
use crate::Result;

const FIRST_INTEGER_PREDICATE: u64 = 32;

impl Translator<'_> {
    pub(super) fn binary(&mut self, op: Binary, no_signed_wrap: bool, left: Value, right: Value) -> Value {
        use Binary::*;
        let op = match (op, self.out.kind(self.out.lane(left.ty))) {
            (Add, Type::Float(_)) => Op::FAdd,
            (Sub, Type::Float(_)) => Op::FSub,
            (Mul, Type::Float(_)) => Op::FMul,
            (SDiv, Type::Float(_)) => Op::FDiv,
            (SRem, Type::Float(_)) => Op::FRem,
            (And | Mul, Type::Bool) => Op::LogicalAnd,
            (Or, Type::Bool) => Op::LogicalOr,
            (Xor | Add | Sub, Type::Bool) => Op::LogicalNotEqual,
            // One bit can only be divided by 1, or shifted by 0.
            (URem | SRem, Type::Bool) => return self.out.null(left.ty),
            (_, Type::Bool) => return left,
            (Add, _) => Op::IAdd,
            (Sub, _) => Op::ISub,
            (Mul, _) => Op::IMul,
            (UDiv, _) => Op::UDiv,
            (SDiv, _) => Op::SDiv,
            (URem, _) => Op::UMod,
            (SRem, _) => Op::SRem,
            (Shl, _) => Op::ShiftLeftLogical,
            (LShr, _) => Op::ShiftRightLogical,
            (AShr, _) => Op::ShiftRightArithmetic,
            (And, _) => Op::BitwiseAnd,
            (Or, _) => Op::BitwiseOr,
            (Xor, _) => Op::BitwiseXor,
        };
        let result = self.out.binary(op, left, right);
        let can_wrap = matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical);
        if no_signed_wrap && can_wrap && !self.out.is_constant {
            self.out.forbid_signed_wrap(result.id);
        }
        result
    }

    pub(super) fn compare(&mut self, predicate: u64, operands: [Value; 2]) -> Result<Value> {
        use Op::*;
        let ordered = [FOrdEqual, FOrdGreaterThan, FOrdGreaterThanEqual, FOrdLessThan, FOrdLessThanEqual, FOrdNotEqual];
        let unordered = [
            FUnordEqual,
            FUnordGreaterThan,
            FUnordGreaterThanEqual,
            FUnordLessThan,
            FUnordLessThanEqual,
            FUnordNotEqual,
        ];
        let unsigned = [IEqual, INotEqual, UGreaterThan, UGreaterThanEqual, ULessThan, ULessThanEqual];
        let signed = [SGreaterThan, SGreaterThanEqual, SLessThan, SLessThanEqual];
        let op = match predicate as usize {
            0 | 15 => {
                let ty = self.out.shaped(Type::Bool, operands[0].ty);
                return Ok(self.out.constant(ty, predicate as i64));
            }
            7 => Ordered,
            8 => Unordered,
            number @ 1..7 => ordered[number - 1],
            number @ 9..15 => unordered[number - 9],
            _ => *entry(&[&unsigned[..], &signed].concat(), predicate.wrapping_sub(FIRST_INTEGER_PREDICATE) as usize)?,
        };
        let [left, right] = operands.map(|value| match self.out.kind(self.out.lane(value.ty)) {
            Type::Pointer(..) | Type::Handle(_) => self.out.address(value),
            Type::Bool => {
                let ty = self.out.shaped(Type::Int(32), value.ty);
                self.out.resize(value, ty, true)
            }
            _ => value,
        });
        Ok(self.out.test(op, left, right))
    }

    pub(super) fn cast(&mut self, cast: Cast, mut value: Value, ty: Id) -> Value {
        let op = match cast {
            Cast::Unsigned | Cast::Signed => return self.out.resize(value, ty, cast == Cast::Signed),
            Cast::Bits if self.out.class(ty).is_some() => return value,
            Cast::Bits => return self.out.bitcast(value, ty),
            Cast::AddressSpace => return self.change_space(value, ty),
            Cast::FloatToUnsigned => Op::ConvertFToU,
            Cast::FloatToSigned => Op::ConvertFToS,
            Cast::UnsignedToFloat => Op::ConvertUToF,
            Cast::SignedToFloat => Op::ConvertSToF,
            Cast::Float => Op::FConvert,
            Cast::PointerToInt => Op::ConvertPtrToU,
            Cast::IntToPointer => Op::ConvertUToPtr,
        };
        // SPIR-V converts no booleans, and pointers only to and from the integers that every device has.
        let is_of_pointer = matches!(cast, Cast::PointerToInt | Cast::IntToPointer);
        let [from, to] = [value.ty, ty].map(|ty| match self.out.bits(ty) {
            bits if bits == 1 || is_of_pointer && ![8, 16, 32, 64].contains(&bits) => {
                self.out.shaped(Type::Int(64), ty)
            }
            _ => ty,
        });
        value = self.out.resize(value, from, cast == Cast::SignedToFloat);
        value = self.out.op(op, to, &[value.id]);
        self.out.resize(value, ty, false)
    }

    fn change_space(&mut self, pointer: Value, ty: Id) -> Value {
        use StorageClass::{Generic, UniformConstant};
        let (&Type::Pointer(from, pointee), Some(to)) = (self.out.kind(pointer.ty), self.out.class(ty)) else {
            return self.out.bitcast(pointer, ty);
        };
        let ty = self.out.pointer(to, pointee);
        match (from, to) {
            _ if self.out.is_null(pointer) => self.out.null(ty),
            (_, Generic) if from != UniformConstant => self.out.op(Op::PtrCastToGeneric, ty, &[pointer.id]),
            (Generic, _) if to != UniformConstant => self.out.op(Op::GenericCastToPtr, ty, &[pointer.id]),
            _ => {
                let address = self.out.address(pointer);
                self.out.op(Op::ConvertUToPtr, ty, &[address.id])
            }
        }
    }
}
