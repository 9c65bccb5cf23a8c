//! Functions, their blocks and their instructions.

use spirv::{Capability, Decoration, FunctionControl, MemoryAccess, Op, OpenclStd100Op, StorageClass};

use super::{Id, Section, Type, Value, Writer};

impl Writer {
    /// Writes the head of a function, in `Imports` or `Functions`, and returns its parameters.
    /// `types` has the result's, then theirs.
    pub fn function(&mut self, section: Section, id: Id, control: FunctionControl, types: &[Id]) -> Vec<Value> {
        let ty = self.ty(Type::Function(types.into()));
        self.write(section, Op::Function, &[&[types[0], id, control.bits(), ty]]);
        let parameters: Vec<_> = types[1..].iter().map(|&ty| Value { ty, id: self.id() }).collect();
        for parameter in &parameters {
            self.write(section, Op::FunctionParameter, &[&[parameter.ty, parameter.id]]);
        }
        if section == Section::Imports {
            self.write(section, Op::FunctionEnd, &[]);
        } else {
            self.label = self.id();
            self.write(section, Op::Label, &[&[self.label]]);
        }
        parameters
    }

    pub fn end_function(&mut self) {
        self.statement(Op::FunctionEnd, &[]);
        let [.., functions, variables, code] = &mut self.sections;
        functions.append(variables);
        functions.append(code);
    }

    /// Ends a function by returning this value, which may be void.
    pub fn end_function_with(&mut self, result: Value) {
        match self.kind(result.ty) {
            Type::Void => self.statement(Op::Return, &[]),
            _ => self.statement(Op::ReturnValue, &[result.id]),
        }
        self.end_function();
    }

    pub fn variable(&mut self, ty: Id, alignment: u32) -> Value {
        let variable = Value { ty: self.pointer(StorageClass::Function, ty), id: self.id() };
        self.write(Section::Variables, Op::Variable, &[&[variable.ty, variable.id, StorageClass::Function as u32]]);
        self.decorate(variable.id, Decoration::Alignment, &[alignment]);
        variable
    }

    pub fn start_block(&mut self, label: Id) {
        (self.label, self.line) = (label, None);
        self.statement(Op::Label, &[label]);
    }

    /// Holds to the end of the block.
    pub fn mark_line(&mut self, line: Option<[u32; 3]>) {
        match line {
            _ if line == self.line => {}
            Some(operands) => self.statement(Op::Line, &operands),
            None => self.statement(Op::NoLine, &[]),
        }
        self.line = line;
    }

    /// Starts a block that is part of the same line of the source.
    fn continue_in(&mut self, label: Id, line: Option<[u32; 3]>) {
        self.start_block(label);
        self.mark_line(line);
    }

    pub fn label(&self) -> Id {
        self.label
    }

    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        self.write(Section::Code, op, &[operands]);
    }

    /// A statement where a value is expected.
    pub fn effect(&mut self, op: Op, operands: &[u32]) -> Value {
        self.statement(op, operands);
        Value { id: 0, ty: self.ty(Type::Void) }
    }

    pub fn op(&mut self, op: Op, ty: Id, operands: &[u32]) -> Value {
        if self.is_constant {
            return match op {
                Op::CompositeConstruct => self.define(Op::SpecConstantComposite, ty, operands),
                _ => self.define(Op::SpecConstantOp, ty, &[&[op as u32], operands].concat()),
            };
        }
        if *self.kind(self.lane(ty)) == Type::Float(16) {
            self.require(Capability::Float16);
        }
        let id = self.id();
        self.write(Section::Code, op, &[&[ty, id], operands]);
        Value { id, ty }
    }

    /// Writes a phi whose operands are given later, at the position that this returns.
    pub fn phi(&mut self, ty: Id, edges: usize) -> (Value, usize) {
        let phi = self.op(Op::Phi, ty, &vec![0; edges * 2]);
        (phi, self.sections[Section::Code as usize].len() - edges * 2)
    }

    pub fn set_incoming(&mut self, position: usize, edge: usize, value: Id, from: Id) {
        self.sections[Section::Code as usize][position + edge * 2..][..2].copy_from_slice(&[value, from]);
    }

    pub fn extended(&mut self, op: OpenclStd100Op, ty: Id, operands: &[u32]) -> Value {
        let set = self.instruction_set.unwrap_or_else(|| self.id());
        self.instruction_set = Some(set);
        self.op(Op::ExtInst, ty, &[&[set, op as u32], operands].concat())
    }

    /// An operation whose result has the type of its first operand.
    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.op(op, left.ty, &[left.id, right.id])
    }

    pub fn binary_with(&mut self, op: Op, left: Value, right: i64) -> Value {
        let right = self.constant(left.ty, right);
        self.binary(op, left, right)
    }

    /// An operation whose result has a boolean for each lane.
    pub fn test(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.shaped(Type::Bool, left.ty);
        self.op(op, ty, &[left.id, right.id])
    }

    pub fn test_with(&mut self, op: Op, left: Value, right: i64) -> Value {
        let right = self.constant(left.ty, right);
        self.test(op, left, right)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        if matches!(self.kind(yes.ty), Type::Array(..) | Type::Struct { .. }) {
            self.require_version(4);
        }
        let condition = self.spread(condition, self.lanes(yes.ty));
        self.op(Op::Select, yes.ty, &[condition.id, yes.id, no.id])
    }

    /// A scalar in each of that many lanes. A vector stays as it is.
    pub fn spread(&mut self, value: Value, lanes: u32) -> Value {
        if lanes == 1 || self.lanes(value.ty) > 1 {
            return value;
        }
        let ty = self.vector(value.ty, lanes);
        self.op(Op::CompositeConstruct, ty, &vec![value.id; lanes as usize])
    }

    pub fn extract(&mut self, vector: Value, lane: u32) -> Value {
        match *self.kind(vector.ty) {
            Type::Vector(ty, _) => self.op(Op::CompositeExtract, ty, &[vector.id, lane]),
            _ => vector,
        }
    }

    /// `if_true` or 0, as numbers of this type.
    pub fn widen_bool(&mut self, condition: Value, ty: Id, if_true: i64) -> Value {
        let [yes, no] = [if_true, 0].map(|bits| self.constant(ty, bits));
        self.select(condition, yes, no)
    }

    /// Whether an integer is not zero. A boolean stays as it is.
    pub fn truth(&mut self, value: Value) -> Value {
        if self.is_bool(value.ty) { value } else { self.test_with(Op::INotEqual, value, 0) }
    }

    /// Extends or truncates integers, where a boolean counts as one of a single bit.
    pub fn resize(&mut self, value: Value, ty: Id, signed: bool) -> Value {
        if value.ty == ty {
            value
        } else if self.is_bool(value.ty) {
            self.widen_bool(value, ty, if signed { -1 } else { 1 })
        } else if self.is_bool(ty) {
            let lowest = self.binary_with(Op::BitwiseAnd, value, 1);
            self.truth(lowest)
        } else {
            self.op(if signed { Op::SConvert } else { Op::UConvert }, ty, &[value.id])
        }
    }

    pub fn bitcast(&mut self, value: Value, ty: Id) -> Value {
        match value {
            _ if value.ty == ty => value,
            _ if self.is_null(value) => self.null(ty),
            _ => self.op(Op::Bitcast, ty, &[value.id]),
        }
    }

    /// The same pointer, as one to this type.
    pub fn pointing_to(&mut self, pointer: Value, pointee: Id) -> Value {
        let Some(class) = self.class(pointer.ty) else { return pointer };
        let ty = self.pointer(class, pointee);
        self.bitcast(pointer, ty)
    }

    pub fn address(&mut self, pointer: Value) -> Value {
        let ty = self.int(64);
        self.op(Op::ConvertPtrToU, ty, &[pointer.id])
    }

    /// The pointer `index` values of this type further on.
    pub fn element(&mut self, pointer: Value, ty: Id, index: Value) -> Value {
        let base = self.pointing_to(pointer, ty);
        self.binary(Op::PtrAccessChain, base, index)
    }

    pub fn load(&mut self, pointer: Value, ty: Id, access: [u32; 2]) -> Value {
        let pointer = self.pointing_to(pointer, ty);
        self.op(Op::Load, ty, &[pointer.id, access[0], access[1]])
    }

    pub fn store(&mut self, pointer: Value, value: Value, access: [u32; 2]) {
        let pointer = self.pointing_to(pointer, value.ty);
        self.statement(Op::Store, &[pointer.id, value.id, access[0], access[1]]);
    }

    /// The memory operand of a load or a store.
    pub fn access(alignment: u32, volatile: bool) -> [u32; 2] {
        [MemoryAccess::ALIGNED.bits() | if volatile { MemoryAccess::VOLATILE.bits() } else { 0 }, alignment]
    }

    pub fn unless(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (line, [inside, after]) = (self.line, [self.id(), self.id()]);
        self.statement(Op::BranchConditional, &[condition.id, after, inside]);
        self.continue_in(inside, line);
        body(self);
        self.statement(Op::Branch, &[after]);
        self.continue_in(after, line);
    }

    /// Runs `body` with each index below `count`.
    pub fn count_up(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let (before, line, [head, inside, after]) = (self.label, self.line, [self.id(), self.id(), self.id()]);
        self.statement(Op::Branch, &[head]);
        self.start_block(head);
        let (index, phi) = self.phi(count.ty, 2);
        let goes_on = self.test(Op::ULessThan, index, count);
        self.statement(Op::BranchConditional, &[goes_on.id, inside, after]);
        self.continue_in(inside, line);
        body(self, index);
        let (first, next) = (self.constant(count.ty, 0), self.binary_with(Op::IAdd, index, 1));
        self.set_incoming(phi, 0, first.id, before);
        self.set_incoming(phi, 1, next.id, self.label);
        self.statement(Op::Branch, &[head]);
        self.continue_in(after, line);
    }
}
