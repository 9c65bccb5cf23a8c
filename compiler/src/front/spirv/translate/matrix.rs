//! `SPV_KHR_cooperative_matrix`, and the conversions of its bfloat16. A matrix is a vector of the work-item's own
//! elements, so all that works element by element needs nothing here.

use spirv::{CooperativeMatrixOperands as Operands, FPRoundingMode, Op, Scope};

use super::Translator;
use super::types::Ty;
use crate::front::spirv::reader::{Id, Instruction};
use crate::ir::{
    self, Element, FloatOp, FloatTest, IntOp, Matrix, MatrixOp, MatrixUse, Place, Product, Space, Transfer, Type,
    Value, Values,
};
use crate::{Error, Result};

impl Translator<'_, '_> {
    /// The error for what the device's matrix units lack, with what they have.
    fn no_such(&self, what: String) -> Error {
        let offered: Vec<_> = self.linker.target.matrix_units.products.iter().map(|product| product.name()).collect();
        let offered = if offered.is_empty() { "none".into() } else { offered.join(", ") };
        Error::Program(format!("this device has no cooperative {what}; its products are {offered}"))
    }

    pub(super) fn matrix_type(&mut self, definition: Instruction) -> Result<Matrix> {
        let [scope, rows, columns, usage] = [2, 3, 4, 5].map(|position| self.constant_bits(definition.word(position)?));
        let usage = [MatrixUse::A, MatrixUse::B, MatrixUse::Accumulator]
            .get(usage? as usize)
            .ok_or_else(|| definition.malformed())?;
        let (lane, scope, shape) = (self.ty(definition.word(1)?)?.lane()?, scope?, (rows?, columns?));
        let is_bfloat = self.module.definition(definition.word(1)?)?.is(Op::TypeFloat) && lane == Type::I16;
        let is_it = |matrix: &Matrix| {
            (matrix.element.ty(), matrix.element == Element::BF16, matrix.usage) == (lane, is_bfloat, *usage)
                && (matrix.rows.into(), matrix.columns.into()) == shape
        };
        let found = self.linker.target.matrix_units.products.iter().flat_map(|product| product.matrices()).find(is_it);
        let name = if is_bfloat { "bf16" } else { lane.name() };
        match scope == Scope::Subgroup as u64 {
            true => found.ok_or_else(|| self.no_such(format!("matrix {usage:?} of {} x {} {name}", shape.0, shape.1))),
            false => Err(Error::Unsupported("a cooperative matrix of another scope than the sub-group".into())),
        }
    }

    pub(super) fn matrix(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        if op == Op::CooperativeMatrixLengthKHR {
            let length = self.ty(instruction.word(2)?)?.scalars;
            return Ok(Some(Values::from_elem(self.builder.constant(ty.lane()?, length), 1)));
        }
        let Some(matrix) = ty.matrix else { return Ok(None) };
        let (lane, length) = (matrix.element.ty(), ty.scalars as usize);
        Ok(Some(match op {
            Op::CompositeConstruct => self.spread(ty, instruction)?,
            Op::CooperativeMatrixLoadKHR => {
                let (transfer, args) = self.transfer(matrix, instruction.word(2)?, instruction.skip(3))?;
                self.builder.effect(ir::Op::Matrix(MatrixOp::Load(transfer)), &args, lane, length)
            }
            Op::CooperativeMatrixMulAddKHR => {
                let product = self.product(matrix, instruction)?;
                let elements = self.concatenated(&instruction.operands[2..5])?;
                self.builder.effect(ir::Op::Matrix(MatrixOp::MulAdd(product)), &elements, lane, length)
            }
            Op::MatrixTimesScalar => {
                let op = if lane.is_float() {
                    ir::Op::Float { op: FloatOp::Mul, exact: true }
                } else {
                    ir::Op::Int(IntOp::Mul)
                };
                self.map(instruction, |this, pair: [Value; 2]| Ok(this.builder.op(op, &pair, lane)))?
            }
            Op::FConvert
            | Op::SConvert
            | Op::UConvert
            | Op::ConvertFToS
            | Op::ConvertFToU
            | Op::ConvertSToF
            | Op::ConvertUToF => {
                // Devices share out the elements of a factor by their width.
                let from = self.operand(instruction.word(2)?)?.ty.matrix.ok_or_else(|| instruction.malformed())?;
                let is_alike = matrix.usage == MatrixUse::Accumulator || from.element.ty().bytes() == lane.bytes();
                let refusal = || {
                    Error::Unsupported(
                        "a conversion of a matrix to another use, or of a factor to another width,".into(),
                    )
                };
                return (is_alike && from.usage == matrix.usage).then_some(None).ok_or_else(refusal);
            }
            _ => return Ok(None),
        }))
    }

    /// A matrix is made of one constituent, which every element becomes.
    pub(super) fn spread(&mut self, ty: &Ty, instruction: Instruction) -> Result<Values> {
        Ok(Values::from_elem(self.scalar(instruction.word(2)?)?, ty.scalars as usize))
    }

    pub(super) fn store_matrix(&mut self, instruction: Instruction) -> Result<()> {
        let stored = self.operand(instruction.word(1)?)?;
        let matrix = stored.ty.matrix.ok_or_else(|| instruction.malformed())?;
        let (transfer, args) = self.transfer(matrix, instruction.word(0)?, instruction.skip(2))?;
        self.builder.effect(
            ir::Op::Matrix(MatrixOp::Store(transfer)),
            &[&args[..], &stored.lanes].concat(),
            Type::Bool,
            0,
        );
        Ok(())
    }

    /// Gives the address and the stride in bytes too. `operands` starts with the layout.
    fn transfer(&mut self, matrix: Matrix, pointer: Id, operands: Instruction) -> Result<(Transfer, [Value; 2])> {
        let (pointer, address) = self.pointer(pointer)?;
        let layout = self.constant_bits(operands.word(0)?)?;
        if layout > 1 || pointer.space == Space::Private {
            return Err(Error::Unsupported(
                "a matrix in private memory, or one that lies neither by rows nor by columns,".into(),
            ));
        }
        let unit =
            if pointer.pointee.is_some() { self.pointee(pointer)?.size } else { matrix.element.ty().bytes().into() };
        let stride = self.word_operand(operands, 1)?;
        let transfer = Transfer { place: Place::Memory(pointer.space), matrix, by_columns: layout == 1 };
        Ok((transfer, [address, self.builder.int_with(IntOp::Mul, stride, unit)]))
    }

    fn product(&mut self, result: Matrix, instruction: Instruction) -> Result<Product> {
        let mut matrix =
            |position| self.operand(instruction.word(position)?)?.ty.matrix.ok_or_else(|| instruction.malformed());
        let given = [matrix(2)?, matrix(3)?, matrix(4)?];
        let flags = Operands::from_bits_retain(instruction.word(5).unwrap_or(0));
        let product = Product {
            m: result.rows,
            n: result.columns,
            k: given[0].columns,
            factors: given[0].element,
            accumulator: result.element,
            signed: [Operands::MATRIX_A_SIGNED_COMPONENTS_KHR, Operands::MATRIX_B_SIGNED_COMPONENTS_KHR]
                .map(|flag| flags.contains(flag)),
            saturates: flags.contains(Operands::SATURATING_ACCUMULATION_KHR),
        };
        if product.matrices() != given || given[2] != result {
            return Err(Error::Program("the matrices of a product do not fit each other in use, shape or type".into()));
        }
        let is_offered = self.linker.target.matrix_units.products.contains(&product);
        is_offered.then_some(product).ok_or_else(|| self.no_such(format!("product {}", product.name())))
    }

    /// Either type is `I16`, which stands for bfloat16: the upper half of a float.
    pub(super) fn convert_bfloat(&mut self, value: Value, to: Type, rounding: Option<u32>) -> Result<Value> {
        if self.builder.ty(value) == Type::I16 {
            let zero = self.builder.constant(Type::I16, 0);
            let single = self.builder.join(&[zero, value], Type::F32);
            return self.convert_to_float(single, false, to, rounding);
        }
        if self.builder.ty(value) == Type::F64 || rounding.is_some_and(|mode| mode != FPRoundingMode::RTE as u32) {
            return Err(Error::Unsupported("a conversion to bfloat16 from a double, or with a rounding mode,".into()));
        }
        let single = self.convert_to_float(value, false, Type::F32, None)?;
        let builder = &mut self.builder;
        let bits = builder.as_int(single);
        let upper = builder.int_with(IntOp::LShr, bits, 16);
        let (odd, below_half) = (builder.int_with(IntOp::And, upper, 1), builder.int_with(IntOp::Add, bits, 0x7fff));
        let (rounded, quiet) = (builder.int(IntOp::Add, below_half, odd), builder.int_with(IntOp::Or, bits, 0x40_0000));
        let is_nan = builder.op(ir::Op::FloatTest(FloatTest::NotEqual), &[single, single], Type::Bool);
        let bits = builder.select(is_nan, quiet, rounded);
        Ok(builder.extract(bits, 2, Type::I16))
    }
}
