//! Builds the operations on matrices from `mma`, `ldmatrix`, and plain loads and stores.
//!
//! A matrix is a grid of tiles, each of 8 lines. A line is a row of A or C, or a column of B. Four neighbouring lanes
//! hold a line, each a run of it: a word of A or B, or two elements of C.

use crate::abi::MatrixUnits;
use crate::back::common::address::Index;
use crate::back::ptx::statements::Statements;
use crate::ir::{
    Access, Builder, Element, Function, Input, IntOp, Matrix, MatrixOp, MatrixUse, Op, Place, Product, Purity, Space,
    Transfer, Type, Value, Values,
};
use crate::opt::rewrite_all;

/// The first architecture with `mma` of 16 x 8 x 16.
const FIRST_ARCHITECTURE: u32 = 80;
const LINES: u32 = 8;
const RUNS: u32 = 4;
/// The columns of one `mma`.
const STEP: u8 = 8;

pub fn units(architecture: u32) -> MatrixUnits {
    use Element::*;
    let mut products = Vec::new();
    for n in [16, 8].into_iter().filter(|_| architecture >= FIRST_ARCHITECTURE) {
        let float = |(factors, accumulator)| Product {
            m: 16,
            n,
            k: 16,
            factors,
            accumulator,
            signed: [false; 2],
            saturates: false,
        };
        products.extend([(F16, F32), (F16, F16), (BF16, F32)].map(float));
        for k in [32, 16] {
            let integer = |(signed, saturates)| Product { k, signed, saturates, ..float((I8, I32)) };
            let signs = [[true, true], [false, false], [true, false], [false, true]];
            products.extend(signs.map(|signed| (signed, false)).into_iter().chain([([true; 2], true)]).map(integer));
        }
    }
    MatrixUnits { products, repeats_factors: false }
}

pub fn run(function: &mut Function, statements: &mut Statements) {
    if !function.placed_insts().any(|inst| matches!(function.insts[inst].op, Op::Matrix(_))) {
        return;
    }
    rewrite_all(function, |builder, inst| {
        let Op::Matrix(op) = builder.function.insts[inst].op else { return None };
        let args = builder.function.insts[inst].args.clone();
        Some(match op {
            MatrixOp::MulAdd(product) => multiply(builder, statements, product, &args),
            MatrixOp::Load(transfer) => InMemory::new(transfer, &args).load(builder, statements),
            MatrixOp::Store(transfer) => InMemory::new(transfer, &args).store(builder, &args[2..]),
        })
    });
}

fn run_length(matrix: Matrix) -> u32 {
    if matrix.usage == MatrixUse::Accumulator { 2 } else { 4 / matrix.element.ty().bytes() }
}

/// The first line of each tile and its first place along the lines, in the order of the instructions' registers.
fn tiles(matrix: Matrix) -> Vec<[u32; 2]> {
    let (mut tiles, width) = (Vec::new(), run_length(matrix) * RUNS);
    let (rows, columns) = (u32::from(matrix.rows), u32::from(matrix.columns));
    let is_b = matrix.usage == MatrixUse::B;
    let (row_step, column_step) = if is_b { (width, LINES) } else { (LINES, width) };
    for column in (0..columns).step_by(column_step as usize) {
        tiles.extend((0..rows).step_by(row_step as usize).map(|row| if is_b { [column, row] } else { [row, column] }));
    }
    tiles
}

/// `{$first, ...}`.
fn registers(first: usize, count: usize) -> String {
    format!("{{{}}}", (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", "))
}

fn multiply(builder: &mut Builder, statements: &mut Statements, product: Product, mut elements: &[Value]) -> Values {
    let register = |element| if element == Element::F32 { Type::F32 } else { Type::I32 };
    let [a, b, c] = product.matrices().map(|matrix| {
        let own = elements.split_off(..tiles(matrix).len() * run_length(matrix) as usize).unwrap_or_default();
        builder.repack(own, register(matrix.element))
    });
    let name = |element, signed| match element {
        Element::F16 => "f16",
        Element::BF16 => "bf16",
        Element::F32 => "f32",
        Element::I8 if signed => "s8",
        Element::I8 => "u8",
        Element::I32 => "s32",
    };
    let (sum, [left, right]) =
        (name(product.accumulator, true), product.signed.map(|signed| name(product.factors, signed)));
    let (steps, saturation) = (usize::from(product.n / STEP), if product.saturates { ".satfinite" } else { "" });
    let (of_b, of_c) = (b.len() / steps, c.len() / steps);
    let operands = [(0, of_c), (of_c, a.len()), (of_c + a.len(), of_b), (of_c + a.len() + of_b, of_c)];
    let operands = operands.map(|(first, count)| registers(first, count)).join(", ");
    let text =
        format!("mma.sync.aligned.m16n8k{}.row.col{saturation}.{sum}.{left}.{right}.{sum} {operands};", product.k);
    let mut results = Values::new();
    for (b, c) in b.chunks(of_b).zip(c.chunks(of_c)) {
        let shape = (register(product.accumulator), of_c);
        results.extend(statements.add(builder, (&text, Purity::Fixed), &[&a[..], b, c].concat(), shape));
    }
    builder.repack(&results, product.accumulator.ty())
}

struct InMemory {
    matrix: Matrix,
    place: Place,
    start: Value,
    stride: Value,
    /// Whether the elements of a line are neighbours in memory.
    lies_along_lines: bool,
}

impl InMemory {
    fn new(Transfer { place, matrix, by_columns }: Transfer, args: &[Value]) -> Self {
        let lies_along_lines = by_columns == (matrix.usage == MatrixUse::B);
        Self { matrix, place, start: args[0], stride: args[1], lies_along_lines }
    }

    /// Turns a line and a place along it into strides and elements.
    fn oriented<T>(&self, [line, along]: [T; 2]) -> [T; 2] {
        if self.lies_along_lines { [line, along] } else { [along, line] }
    }

    fn advance(&self, builder: &mut Builder, address: Value, words: [Value; 2]) -> Value {
        let [strides, elements] = words.map(|word| builder.unsigned(word, Type::I64));
        let stride = builder.unsigned(self.stride, Type::I64);
        let bytes = builder.int(IntOp::Mul, strides, stride);
        let line = builder.offset(address, bytes);
        builder.element(line, elements, self.matrix.element.ty().bytes().into())
    }

    /// The access, the address and the length of each part of this lane's elements.
    fn parts(&self, builder: &mut Builder) -> Vec<(Access, Value, usize)> {
        let (lane, run) = (builder.op(Op::Input(Input::SubGroupLane), &[], Type::I32), run_length(self.matrix));
        let (line, index) = (
            builder.int_with(IntOp::LShr, lane, RUNS.ilog2().into()),
            builder.int_with(IntOp::And, lane, (RUNS - 1).into()),
        );
        let along = builder.int_with(IntOp::Mul, index, run.into());
        let own = self.advance(builder, self.start, self.oriented([line, along]));
        let length = if self.lies_along_lines { run } else { 1 };
        let access =
            Access { place: self.place, ..Access::plain(Space::Global, length * self.matrix.element.ty().bytes()) };
        let starts = tiles(self.matrix)
            .into_iter()
            .flat_map(|[line, along]| (0..run / length).map(move |part| [line, along + part]));
        let part = |start| {
            let words = self.oriented(start).map(|count| builder.word(count));
            (access, self.advance(builder, own, words), length as usize)
        };
        starts.map(part).collect()
    }

    fn store(&self, builder: &mut Builder, mut elements: &[Value]) -> Values {
        for (access, address, length) in self.parts(builder) {
            builder.store(access, address, elements.split_off(..length).unwrap_or_default());
        }
        Values::new()
    }

    fn load(&self, builder: &mut Builder, statements: &mut Statements) -> Values {
        let ty = self.matrix.element.ty();
        let has_word_runs = run_length(self.matrix) * ty.bytes() == 4;
        // `ldmatrix` reads lines of 16 bytes, and transposes only elements of 16 bits.
        if self.place == Place::Memory(Space::Local) && has_word_runs && (self.lies_along_lines || ty.bytes() == 2) {
            let words = self.load_tiles(builder, statements);
            return builder.repack(&words, ty);
        }
        self.parts(builder)
            .into_iter()
            .flat_map(|(access, address, length)| builder.load(access, address, ty, length))
            .collect()
    }

    /// Each group of 8 lanes gives the addresses of one tile's rows in memory.
    fn load_tiles(&self, builder: &mut Builder, statements: &mut Statements) -> Values {
        let (lane, tiles) = (builder.op(Op::Input(Input::SubGroupLane), &[], Type::I32), tiles(self.matrix));
        let mut own = [builder.int_with(IntOp::And, lane, (LINES - 1).into()), builder.word(0)];
        for power in 0..tiles.len().ilog2() {
            let shifted = builder.int_with(IntOp::LShr, lane, (LINES.ilog2() + power).into());
            let bit = builder.int_with(IntOp::And, shifted, 1);
            for (sum, step) in own.iter_mut().zip(self.oriented(tiles[1 << power])) {
                let part = builder.int_with(IntOp::Mul, bit, step.into());
                *sum = builder.int(IntOp::Add, *sum, part);
            }
        }
        let address = self.advance(builder, self.start, own);
        let address = Index::new(builder, address, 0, 1).plus(builder, 0);
        let (count, form) = (tiles.len(), if self.lies_along_lines { "" } else { ".trans" });
        let text = format!("ldmatrix.sync.aligned.m8n8.x{count}{form}.shared.b16 {}, [${count}];", registers(0, count));
        statements.add(builder, (&text, Purity::Fixed), &[address], (Type::I32, count))
    }
}
