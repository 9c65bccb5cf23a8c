//! Cooperative matrices, in every product that the device offers.

use std::process::Command;

use spirv::Op;

use crate::harness::*;

pub const SOURCE: &str = include_str!("../ptx/matrices.h");
const STRIDE: usize = 48;
const AREA: usize = STRIDE * STRIDE;

/// A product by its name, such as `half_half_float_16x16x16`.
pub struct Product {
    types: [String; 3],
    shape: [usize; 3],
    saturates: bool,
}

impl Product {
    pub fn named(name: &str) -> Self {
        let words: Vec<_> = name.split('_').collect();
        let sides: Vec<_> = words[3].split('x').map(|side| side.parse().expect("a number")).collect();
        Self {
            types: [0, 1, 2].map(|index| words[index].into()),
            shape: [sides[0], sides[1], sides[2]],
            saturates: words.len() > 4,
        }
    }

    pub fn options(&self) -> String {
        let ([left, right, sum], [m, n, k]) = (&self.types, self.shape);
        let [left_bits, right_bits] = [left, right].map(|name| name.replace("bfloat16", "ushort"));
        let ending = if self.saturates { "_sat" } else { "" };
        format!(
            "-cl-std=CL3.0 -DLEFT={left} -DRIGHT={right} -DSUM={sum} -DLEFT_BITS={left_bits} -DRIGHT_BITS={right_bits} \
             -DM={m} -DN={n} -DK={k} -DMUL_ADD=coop_mat_mul_add{ending}"
        )
    }
}

fn products(cl: &Session) -> Result<Vec<String>> {
    let features = cl.device.info_bytes(CL_DEVICE_OPENCL_C_FEATURES)?;
    let names = features.chunks(size_of::<cl_name_version>()).map(|feature| String::from_utf8_lossy(&feature[4..]));
    Ok(names
        .filter_map(|name| Some(name.trim_end_matches('\0').strip_prefix("__opencl_c_coop_mat_")?.into()))
        .collect())
}

fn encode(ty: &str, values: &[i32]) -> Vec<u8> {
    let bytes = |&value: &i32| match (ty, (value as f32).to_bits()) {
        ("half", _) => half::f16::from_f32(value as f32).to_le_bytes().to_vec(),
        ("bfloat16", bits) => bits.to_le_bytes()[2..].to_vec(),
        ("float", bits) => bits.to_le_bytes().to_vec(),
        ("char" | "uchar", _) => vec![value as u8],
        _ => value.to_le_bytes().to_vec(),
    };
    values.iter().flat_map(bytes).collect()
}

/// Whole numbers whose sums are exact in every type.
fn operand(ty: &str, seed: usize) -> Vec<i32> {
    let value = |word: &u32| match ty {
        "char" => i32::from(*word as i8),
        "uchar" | "uint" => i32::from(*word as u8),
        _ => (word % 9) as i32 - 4,
    };
    INPUT[seed..][..AREA].iter().map(value).chain([0; AREA]).collect()
}

fn check_product(cl: &Session, program: &Program, product: &Product, layouts: i32) -> Result {
    let (types, [m, n, k]) = (&product.types, product.shape);
    let at = |operand: usize, row: usize, column: usize| {
        if layouts >> operand & 1 == 0 { row * STRIDE + column } else { column * STRIDE + row }
    };
    let [mut a, mut b, c] = [0, 1, 2].map(|index| operand(&types[index], index * 500));
    let buffers =
        [cl.buffer(&encode(&types[0], &a))?, cl.buffer(&encode(&types[1], &b))?, cl.buffer(&encode(&types[2], &c))?];
    let mut expected = [&[0; 2 * AREA], &c[..AREA]].concat();
    let out = cl.buffer(&encode(&types[2], &expected))?;
    let lanes: usize = cl.device.info(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?;
    let [first, second, third] = &buffers;
    cl.queue.launch(
        &program.kernel("product")?,
        &[first, second, third, &out, &layouts],
        Range::new([lanes], [lanes]),
    )?;

    for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
        let (place, sum) = (at(2, row, column), (0..k).map(|i| a[at(0, row, i)] * b[at(1, i, column)]).sum::<i32>());
        [expected[place], expected[AREA + place], expected[2 * AREA + place]] =
            [2 * (sum + c[place]), sum + c[place], sum + 5];
    }
    let what = format!("{} with the layouts {layouts:03b}", product.options());
    let (got, wanted) = (cl.queue.read(&out)?, encode(&types[2], &expected));
    assert_eq!(got.iter().zip(&wanted).position(|(got, wanted)| got != wanted), None, "a wrong byte from {what}");
    for i in 0..k {
        (0..m).for_each(|row| a[AREA + at(0, i, row)] = a[at(0, row, i)]);
        (0..n).for_each(|column| b[AREA + at(1, column, i)] = b[at(1, i, column)]);
    }
    assert!(
        cl.queue.read(first)? == encode(&types[0], &a) && cl.queue.read(second)? == encode(&types[1], &b),
        "{what}"
    );
    Ok(())
}

#[test]
fn every_product_is_right_in_every_layout() -> Result {
    let cl = Session::open()?;
    let names = products(&cl)?;
    assert_eq!(names.is_empty(), !cl.device.has_extension("cl_pyroclast_cooperative_matrix")?);
    for (index, product) in names.iter().map(|name| Product::named(name)).enumerate() {
        let options = product.options();
        let programs =
            if index == 0 { in_every_form(&cl, SOURCE, &options)?.into() } else { vec![cl.build(SOURCE, &options)?] };
        programs
            .iter()
            .try_for_each(|program| (0..8).try_for_each(|layouts| check_product(&cl, program, &product, layouts)))?;
    }
    Ok(())
}

#[test]
fn what_the_device_cannot_do_is_refused_with_what_it_can() -> Result {
    let cl = Session::open()?;
    let il = il_for(&["--generic"], SOURCE, &Product::named("half_half_float_24x24x24").options());
    let refusal = cl.program_from_il(&il)?.build("").expect_err("no device has that shape").to_string();
    let names = products(&cl)?;
    assert!(
        refusal.contains("24 x 24") && refusal.contains(names.first().map_or("are none", String::as_str)),
        "{refusal}"
    );
    if let Some(name) = names.first() {
        let (kernel, memory) =
            (cl.build(SOURCE, &Product::named(name).options())?.kernel("product")?, cl.allocate::<u32>(3 * AREA)?);
        let partial = cl.queue.launch(&kernel, &[&memory, &memory, &memory, &memory, &0], Range::new([5], [5]));
        assert_eq!(partial.unwrap_err().code, CL_INVALID_WORK_GROUP_SIZE);
    }
    Ok(())
}

#[test]
fn a_checked_kernel_keeps_its_matrices_within_their_buffers() {
    Child::new().env("PYROCLAST_CHECK", "1").run(|_| {
        let cl = Session::open()?;
        let Some(product) = products(&cl)?.first().map(|name| Product::named(name)) else { return Ok(()) };
        let program = cl.build(SOURCE, &product.options())?;
        check_product(&cl, &program, &product, 5)?;
        let (kernel, operand) = (program.kernel("product")?, cl.allocate::<u32>(2 * AREA)?);
        let lanes = kernel.group_info::<usize>(cl.device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?;
        let short = cl.allocate::<u8>(STRIDE * 4)?;
        let launch = cl.queue.launch_after(
            &kernel,
            &[&operand, &operand, &operand, &short, &0],
            Range::new([lanes], [lanes]),
            &[],
        )?;
        assert!(launch.wait().is_err() && cl.messages().contains("<source>:33:"), "{}", cl.messages());
        Ok(())
    });
}

#[test]
fn the_example_is_right() -> Result {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let program = build_example("gemm", folder.path(), &["-lm"]);
    if !products(&Session::open()?)?.is_empty() {
        succeed(Command::new(program).arg("256"));
    }
    Ok(())
}

/// A module whose kernel `run` takes the global floats %2. %1 is their pointer type, %3 `float` and %4 `uint`.
fn module(declarations: &[(Op, &[u32])], body: &[(Op, &[u32])]) -> Vec<u8> {
    let head: [(Op, &[u32]); _] = [
        (Op::MemoryModel, &[2, 2]),
        (Op::EntryPoint, &[6, 5, u32::from_le_bytes(*b"run\0")]),
        (Op::TypeFloat, &[3, 32]),
        (Op::TypeInt, &[4, 32, 0]),
        (Op::TypePointer, &[1, 5, 3]),
        (Op::TypeVoid, &[6]),
        (Op::TypeFunction, &[7, 6, 1]),
    ];
    let start: [(Op, &[u32]); _] = [(Op::Function, &[6, 5, 0, 7]), (Op::FunctionParameter, &[1, 2]), (Op::Label, &[8])];
    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0000, 0, 100, 0];
    for &(op, operands) in
        [&head, declarations, &start, body, &[(Op::Return, &[]), (Op::FunctionEnd, &[])]].concat().iter()
    {
        words.extend([(operands.len() as u32 + 1) << 16 | op as u32].iter().chain(operands));
    }
    cast_slice(&words).to_vec()
}

#[test]
fn il_works_on_whole_matrices() -> Result {
    let cl = Session::open()?;
    let Some(name) = products(&cl)?.into_iter().find(|name| name.starts_with("half_half_float")) else { return Ok(()) };
    let [rows, columns, _] = Product::named(&name).shape;
    let il = module(
        &[
            (Op::Constant, &[4, 10, 3]),
            (Op::Constant, &[4, 11, rows as u32]),
            (Op::Constant, &[4, 12, columns as u32]),
            (Op::Constant, &[4, 13, 2]),
            (Op::Constant, &[4, 14, 0]),
            (Op::Constant, &[3, 15, 3_f32.to_bits()]),
            (Op::TypeCooperativeMatrixKHR, &[16, 3, 10, 11, 12, 13]),
            (Op::ConstantComposite, &[16, 17, 15]),
        ],
        &[
            (Op::CooperativeMatrixLoadKHR, &[16, 20, 2, 14, 12]),
            (Op::MatrixTimesScalar, &[16, 21, 20, 15]),
            (Op::FSub, &[16, 22, 21, 17]),
            (Op::CooperativeMatrixStoreKHR, &[2, 22, 14, 12]),
        ],
    );
    let (values, lanes) = (
        Vec::from_iter((0..rows * columns).map(|index| index as f32)),
        cl.device.info(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?,
    );
    let buffer = cl.buffer(&values)?;
    cl.queue.launch(&cl.program_from_il(&il)?.built("")?.kernel("run")?, &[&buffer], Range::new([lanes], [lanes]))?;
    assert_eq!(cl.queue.read(&buffer)?, Vec::from_iter(values.iter().map(|value| value * 3.0 - 3.0)));
    Ok(())
}

#[test]
fn a_float_rounds_to_the_nearest_even_bfloat16() -> Result {
    let body: [(Op, &[u32]); _] =
        [(Op::Load, &[3, 20, 2]), (Op::FConvert, &[10, 21, 20]), (Op::FConvert, &[3, 22, 21]), (Op::Store, &[2, 22])];
    let cl = Session::open()?;
    let kernel = cl.program_from_il(&module(&[(Op::TypeFloat, &[10, 16, 0])], &body))?.built("")?.kernel("run")?;
    for bits in [0x3f80_8000, 0x3f81_8000, 0xbf80_8001, 0x7f7f_ffff, 0x7f80_0001, 0x4049_0fdb_u32] {
        let buffer = cl.buffer(&[bits])?;
        cl.queue.launch(&kernel, &[&buffer], 1)?;
        assert_eq!(
            cl.queue.read(&buffer)?,
            [u32::from(half::bf16::from_f32(f32::from_bits(bits)).to_bits()) << 16],
            "{bits:#x}"
        );
    }
    Ok(())
}
