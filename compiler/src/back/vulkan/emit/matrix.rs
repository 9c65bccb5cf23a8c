//! Cooperative matrices. Each is put together from its elements for one instruction, and taken apart after it. Drivers
//! keep the elements in the same registers either way.

use spirv::{
    Capability, CooperativeMatrixOperands as Operands, Decoration, GlslStd450Op, MemoryAccess, Op, Scope, StorageClass,
    Word,
};

use super::Emitter;
use crate::ir::{Access, Array, Element, Inst, Matrix, MatrixOp, Place, Product, Space, Transfer, Type, Value};

impl Emitter<'_> {
    pub(super) fn matrix(&mut self, op: MatrixOp, inst: Inst) -> Vec<Word> {
        let data = &self.function.insts[inst];
        let (matrix, id) = match op {
            MatrixOp::Store(transfer) => {
                let mut operands = self.matrix_in_memory(transfer, &data.args, MemoryAccess::MAKE_POINTER_AVAILABLE);
                operands.insert(1, self.put_together(transfer.matrix, &data.args[2..]));
                self.out.statement(Op::CooperativeMatrixStoreKHR, &operands);
                return Vec::new();
            }
            MatrixOp::Load(transfer) => {
                let operands = self.matrix_in_memory(transfer, &data.args, MemoryAccess::MAKE_POINTER_VISIBLE);
                let ty = self.matrix_type(transfer.matrix);
                (transfer.matrix, self.out.op(Op::CooperativeMatrixLoadKHR, ty, &operands))
            }
            MatrixOp::MulAdd(product) => (product.matrices()[2], self.multiply_matrices(product, &data.args)),
        };
        self.matrices.insert((matrix, data.results().collect()), id);
        self.take_apart(matrix, id)
    }

    fn multiply_matrices(&mut self, product: Product, mut elements: &[Value]) -> Word {
        let own = |matrix| {
            let own = elements.split_off(..self.target.matrix_length(matrix)).unwrap_or_default();
            self.put_together(matrix, own)
        };
        let (mut operands, mut flags) = (product.matrices().map(own).to_vec(), Operands::empty());
        let of_sums = Operands::MATRIX_C_SIGNED_COMPONENTS_KHR | Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR;
        flags.set(Operands::MATRIX_A_SIGNED_COMPONENTS_KHR, product.signed[0]);
        flags.set(Operands::MATRIX_B_SIGNED_COMPONENTS_KHR, product.signed[1]);
        flags.set(of_sums, product.signed.contains(&true));
        flags.set(Operands::SATURATING_ACCUMULATION_KHR, product.saturates);
        operands.push(flags.bits());
        let ty = self.matrix_type(product.matrices()[2]);
        self.out.op(Op::CooperativeMatrixMulAddKHR, ty, &operands)
    }

    /// The pointer, the layout, the stride and the memory operands.
    fn matrix_in_memory(&mut self, transfer: Transfer, args: &[Value], sharing: MemoryAccess) -> Vec<Word> {
        let access = Access { place: transfer.place, ..Access::plain(Space::Global, transfer.alignment()) };
        let (pointer, unit) = match transfer.place {
            Place::Array(Array::Local { element, lanes }) => {
                (self.pointer(access, args[0], element, lanes.into()), element.bytes() * u32::from(lanes))
            }
            _ => (self.first_word_at(args[0]), 4),
        };
        let division = [self.id(args[1]), self.out.word(unit.ilog2())];
        let stride = self.out.scalar_op(Op::ShiftRightLogical, Type::I32, &division);
        [vec![pointer, self.out.word(transfer.by_columns.into()), stride], self.memory_operands(access, sharing)]
            .concat()
    }

    /// A matrix's pointer must lead into an array.
    fn first_word_at(&mut self, address: Value) -> Word {
        let word = self.out.ty(Type::I32);
        let stride = |out: &mut super::Writer, array| out.decorate(array, Decoration::ArrayStride, &[4]);
        let array = self.out.declare_with(Op::TypeRuntimeArray, None, &[word], &[], stride);
        let block = self.out.declare_with(Op::TypeStruct, None, &[array], &[], |out, block| {
            out.decorate(block, Decoration::Block, &[]);
            out.decorate_member(block, 0, Decoration::Offset, &[0]);
        });
        let [to_block, to_word] = [block, word].map(|ty| self.out.pointer(StorageClass::PhysicalStorageBuffer, ty));
        let (address, zero) = (self.id(address), self.out.word(0));
        let block = self.out.op(Op::ConvertUToPtr, to_block, &[address]);
        self.out.op(Op::AccessChain, to_word, &[block, zero, zero])
    }

    fn element_type(&mut self, element: Element) -> Word {
        if element != Element::BF16 {
            return self.out.ty(element.ty());
        }
        self.out.extension("SPV_KHR_bfloat16");
        self.out.require(Capability::BFloat16TypeKHR);
        self.out.require(Capability::BFloat16CooperativeMatrixKHR);
        self.out.declare(Op::TypeFloat, None, &[16, spirv::FPEncoding::BFloat16KHR as Word])
    }

    fn matrix_type(&mut self, Matrix { element, usage, rows, columns }: Matrix) -> Word {
        self.out.extension("SPV_KHR_cooperative_matrix");
        self.out.require(Capability::CooperativeMatrixKHR);
        let shape =
            [Scope::Subgroup as Word, rows.into(), columns.into(), usage as Word].map(|word| self.out.word(word));
        let operands = [&[self.element_type(element)][..], &shape].concat();
        self.out.declare(Op::TypeCooperativeMatrixKHR, None, &operands)
    }

    /// A pointer to each element in a variable that starts as `start`, for a length that only the driver knows. Those
    /// past the end lead to the last.
    fn through_variable(&mut self, matrix: Matrix, start: Word) -> (Word, Vec<Word>) {
        let (ty, element) = (self.matrix_type(matrix), self.element_type(matrix.element));
        let (variable, to_element) =
            (self.out.variable(StorageClass::Function, ty), self.out.pointer(StorageClass::Function, element));
        self.out.statement(Op::Store, &[variable, start]);
        let bounds = [self.out.scalar_op(Op::CooperativeMatrixLengthKHR, Type::I32, &[ty]), self.out.word(1)];
        let last = self.out.scalar_op(Op::ISub, Type::I32, &bounds);
        let pointer = |index| {
            let index = self.out.word(index as u32);
            let index = self.out.glsl(GlslStd450Op::UMin, Type::I32, &[index, last]);
            self.out.op(Op::AccessChain, to_element, &[variable, index])
        };
        (variable, (0..self.target.matrix_length(matrix)).map(pointer).collect())
    }

    fn has_known_length(&self, matrix: Matrix) -> bool {
        self.target.matrix_length(matrix) == self.target.matrix_share(matrix)
    }

    fn take_apart(&mut self, matrix: Matrix, id: Word) -> Vec<Word> {
        let (ty, length) = (self.element_type(matrix.element), self.target.matrix_length(matrix) as Word);
        let elements: Vec<_> = match self.has_known_length(matrix) {
            true => (0..length).map(|index| self.out.op(Op::CompositeExtract, ty, &[id, index])).collect(),
            false => self
                .through_variable(matrix, id)
                .1
                .into_iter()
                .map(|pointer| self.out.op(Op::Load, ty, &[pointer]))
                .collect(),
        };
        let held =
            |id| if matrix.element == Element::BF16 { self.out.scalar_op(Op::Bitcast, Type::I16, &[id]) } else { id };
        elements.into_iter().map(held).collect()
    }

    fn put_together(&mut self, matrix: Matrix, values: &[Value]) -> Word {
        if let Some(&id) = self.matrices.get(&(matrix, values.into())) {
            return id;
        }
        let (ty, element) = (self.matrix_type(matrix), self.element_type(matrix.element));
        let own = |&value: &Value| {
            let id = self.id(value);
            if matrix.element == Element::BF16 { self.out.op(Op::Bitcast, element, &[id]) } else { id }
        };
        let elements: Vec<_> = values.iter().map(own).collect();
        let mut id = self.out.op(Op::CompositeConstruct, ty, &elements[..1]);
        if self.has_known_length(matrix) {
            for (index, &element) in (0..).zip(&elements).skip(1) {
                id = self.out.op(Op::CompositeInsert, ty, &[element, id, index]);
            }
        } else {
            // Backwards, so that the true last element replaces those past the end.
            let (variable, pointers) = self.through_variable(matrix, id);
            pointers.into_iter().zip(elements).rev().for_each(|pair| self.out.statement(Op::Store, &[pair.0, pair.1]));
            id = self.out.op(Op::Load, ty, &[variable]);
        }
        self.matrices.insert((matrix, values.into()), id);
        id
    }
}
