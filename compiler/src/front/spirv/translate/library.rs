//! Calls: to the program's own functions, to the libraries behind the built-ins, and to the libraries' intrinsics.

use spirv::Op;

use super::types::Ty;
use super::{Translator, assertion};
use crate::abi::FloatSupport;
use crate::front::spirv::reader::{Id, Instruction, invalid};
use crate::front::spirv::symbols::{Role, Symbol};
use crate::ir::{self, Access, IntOp, IntTest, Space, Type, Value, Values};
use crate::{Error, Result};

const INTRINSIC_PREFIX: &str = "__pyro_";
/// llvm-spirv gives this intrinsic of LLVM a wrong body, and counts on the consumer to know it by its name.
const CHECKED_PRODUCT_PREFIX: &str = "spirv.llvm_umul_with_overflow_";

impl Translator<'_, '_> {
    pub(super) fn function_call(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        if op == Op::FunctionPointerCallINTEL {
            let operands =
                [&[self.pointer(instruction.word(2)?)?.1][..], &self.concatenated(instruction.words_from(3))?].concat();
            return Ok(Some(self.builder.call(ir::Op::CallIndirect, &operands, &ty.scalar_types())));
        }
        if op != Op::FunctionCall {
            return Ok(None);
        }
        let (id, args) = (instruction.word(2)?, self.concatenated(instruction.words_from(3))?);
        let linkage = self.module.linkage(id);
        let name = linkage.as_ref().map(|(name, _)| name.clone()).or_else(|| self.module.name(id)).unwrap_or_default();
        if name == assertion::FUNCTION {
            return self.failed_assertion(&args).map(|()| Some(Values::new()));
        }
        if let [left, right] = args[..]
            && name.starts_with(CHECKED_PRODUCT_PREFIX)
            && ty.part(0).is_some_and(|(product, _)| product.odd_bits.is_none())
        {
            return self.checked_product(left, right).map(Some);
        }
        let callee = match (self.source.role, linkage) {
            (Role::BuiltIns, Some((name, true))) if name.starts_with(INTRINSIC_PREFIX) => {
                return self.intrinsic(&name[INTRINSIC_PREFIX.len()..], &args, ty).map(Some);
            }
            (Role::Libclc, Some((name, _))) if self.libclc_setting(&name).is_some() => {
                let holds = self.libclc_setting(&name) == Some(true);
                return Ok(Some(Values::from_elem(self.builder.constant(ty.lane()?, holds.into()), 1)));
            }
            (role, _) => self.linker.symbols.function(role, id),
        };
        let (params, results) = (self.builder.function.types(args.iter().copied()), ty.scalar_types());
        let callee = match callee {
            Ok(symbol) => self.linker.callee(&symbol),
            Err(error) => self.linker.undefined_callee(self.module.locate(error, self.line), &params, &results),
        };
        Ok(Some(self.builder.call(ir::Op::Call(callee), &args, &results)))
    }

    /// The product of two unsigned integers, and whether it overflowed.
    fn checked_product(&mut self, left: Value, right: Value) -> Result<Values> {
        let high = self.built_in("u_mul_hi", &[left, right], self.builder.ty(left))?;
        let (low, overflowed) =
            (self.builder.int(IntOp::Mul, left, right), self.builder.test_with(IntTest::NotEqual, high, 0));
        Ok(Values::from_slice(&[low, overflowed]))
    }

    pub(super) fn call(&mut self, callee: &Symbol, args: &[Value], results: &[Type]) -> Result<Values> {
        let callee = self.linker.callee(callee);
        Ok(self.builder.call(ir::Op::Call(callee), args, results))
    }

    /// The address of the function of this id.
    pub(super) fn function_address(&mut self, id: Id) -> Value {
        let callee = match self.linker.symbols.function(self.source.role, id) {
            Ok(symbol) => {
                let callee = self.linker.callee(&symbol);
                self.linker.addressed.insert(callee);
                callee
            }
            // Tables of virtual functions name some that are never called.
            Err(error) => self.linker.undefined_callee(error, &[], &[]),
        };
        self.builder.constant(Type::I64, ir::function_address(callee))
    }

    /// A call with one result.
    pub(super) fn call_for(&mut self, callee: &Symbol, args: &[Value], result: Type) -> Result<Value> {
        Ok(self.call(callee, args, &[result])?[0])
    }

    /// Calls a function of our library that has one form for all types and options.
    pub(super) fn call_library(&mut self, name: &str, args: &[Value], results: &[Type]) -> Result<Values> {
        let callee = self.linker.symbols.in_built_ins(&format!("pyro_{name}"));
        self.call(
            &callee.ok_or_else(|| Error::Internal(format!("the built-in library lacks `{name}`")))?,
            args,
            results,
        )
    }

    /// The function of our library that suits this module's options best.
    pub(super) fn library_function(&mut self, name: &str, types: &str) -> Option<Symbol> {
        let math = self.source.math;
        let variants = [
            (self.source.role == Role::Libclc, "libclc_"),
            (math.relaxed, "relaxed_"),
            (math.finite_only, "finite_"),
            (math.rounded_divide_sqrt, "rounded_"),
            (true, ""),
        ];
        let mut applicable = variants.into_iter().filter(|variant| variant.0);
        applicable.find_map(|(_, variant)| self.linker.symbols.in_built_ins(&format!("pyro_{variant}{name}_{types}")))
    }

    /// The same for these operands. The library's own calls are left alone, as its special forms fall back on them.
    pub(super) fn library_function_for(&mut self, name: &str, args: &[Value], ty: Type) -> Option<Symbol> {
        let is_by_constant = matches!(args, &[_, second] if self.builder.function.bits(second).is_some());
        (is_by_constant && self.source.role != Role::BuiltIns)
            .then(|| self.library_function(&format!("{name}_by_constant"), ty.name()))
            .flatten()
            .or_else(|| self.library_function(name, ty.name()))
    }

    /// An instruction of OpenCL.std, on scalars.
    pub(super) fn built_in(&mut self, name: &str, args: &[Value], result: Type) -> Result<Value> {
        Ok(self.built_in_results(name, args, result, None)?[0])
    }

    /// `second` is the type of the result that the function gives through a pointer, if any.
    pub(super) fn built_in_results(
        &mut self,
        name: &str,
        args: &[Value],
        first: Type,
        second: Option<Type>,
    ) -> Result<Values> {
        let ty = self.builder.ty(*args.first().ok_or_else(|| invalid(format!("`{name}` has no operands")))?);
        let callee = match (self.library_function_for(name, args, ty), name.split_once('_')) {
            (Some(callee), _) => callee,
            (None, Some(("native" | "half", plain))) => return self.built_in_results(plain, args, first, second),
            (None, _) if ty == Type::F16 => {
                let results = [Some(first), second].into_iter().flatten().collect::<Vec<_>>();
                return self.in_single_precision(args, &results, |this, args, results| {
                    this.built_in_results(name, args, results[0], results.get(1).copied())
                });
            }
            (None, _) => self.libclc_function(name, args, second)?,
        };
        let Some(second) = second else { return self.call(&callee, args, &[first]) };
        let address = self.builder.function.add_slot(second.bytes().into(), second.bytes());
        let mut results = self.call(&callee, &[args, &[address]].concat(), &[first])?;
        results.extend(self.builder.load(Access::plain(Space::Private, second.bytes()), address, second, 1));
        Ok(results)
    }

    /// An instruction of OpenCL.std that works on whole vectors.
    pub(super) fn geometric_built_in(&mut self, name: &str, args: &[Values], results: &[Type]) -> Result<Values> {
        let first = args.first().filter(|lanes| !lanes.is_empty());
        let first = first.ok_or_else(|| invalid(format!("`{name}` has no operands")))?;
        let (ty, lanes) = (self.builder.ty(first[0]), first.len());
        let types = if lanes == 1 { ty.name().to_owned() } else { format!("{}x{lanes}", ty.name()) };
        let scalars: Values = args.iter().flatten().copied().collect();
        match self.library_function(name, &types) {
            Some(callee) => self.call(&callee, &scalars, results),
            None if ty == Type::F16 => self.in_single_precision(&scalars, results, |this, scalars, results| {
                this.geometric_built_in(name, &scalars.chunks(lanes).map(Values::from).collect::<Vec<_>>(), results)
            }),
            None => Err(Error::Unsupported(format!("the built-in `{name}` for {types}"))),
        }
    }

    /// Runs `compute` with floats in the place of halves.
    fn in_single_precision(
        &mut self,
        args: &[Value],
        results: &[Type],
        compute: impl FnOnce(&mut Self, &[Value], &[Type]) -> Result<Values>,
    ) -> Result<Values> {
        let widened = |ty| if ty == Type::F16 { Type::F32 } else { ty };
        let convert = |this: &mut Self, value, to| {
            if this.builder.ty(value) == to { Ok(value) } else { this.convert_to_float(value, false, to, None) }
        };
        let args =
            args.iter().map(|&arg| convert(self, arg, widened(self.builder.ty(arg)))).collect::<Result<Values>>()?;
        let wide = compute(self, &args, &results.iter().copied().map(widened).collect::<Vec<_>>())?;
        wide.into_iter().zip(results).map(|(value, &ty)| convert(self, value, ty)).collect()
    }

    fn libclc_function(&mut self, name: &str, args: &[Value], pointee: Option<Type>) -> Result<Symbol> {
        let code = |ty| match ty {
            Type::F32 => 'f',
            Type::F64 => 'd',
            Type::I32 => 'i',
            _ => '?',
        };
        let mut mangled = format!("_Z{}{name}", name.len());
        mangled.extend(args.iter().map(|&arg| code(self.builder.ty(arg))));
        mangled.extend(pointee.into_iter().flat_map(|ty| ['P', code(ty)]));
        let ty = args.first().map_or("void", |&arg| self.builder.ty(arg).name());
        self.linker
            .symbols
            .in_libclc(&mangled)?
            .ok_or_else(|| Error::Unsupported(format!("the built-in `{name}` for {ty}")))
    }

    fn float_support(&self, type_name: &str) -> Option<FloatSupport> {
        let target = self.linker.target;
        match type_name {
            "f16" => target.half,
            "f32" => Some(target.single),
            _ => target.double,
        }
    }

    /// libclc asks about the device through functions that its user must override.
    fn libclc_setting(&self, name: &str) -> Option<bool> {
        let keeps_denormals = |type_name| self.float_support(type_name).is_some_and(|support| support.keeps_denormals);
        Some(match name {
            "__clc_fp16_subnormals_supported" => keeps_denormals("f16"),
            "__clc_fp32_subnormals_supported" => keeps_denormals("f32"),
            "__clc_fp64_subnormals_supported" => keeps_denormals("f64"),
            "__clc_runtime_has_hw_fma32" => self.linker.target.single.fused_fma,
            _ => return None,
        })
    }

    /// `name` is an operation and a type, such as `floor_f32`.
    fn intrinsic(&mut self, name: &str, args: &[Value], ty: &Ty) -> Result<Values> {
        let unknown = || Error::Internal(format!("the built-in library calls the unknown intrinsic `{name}`"));
        if let Some(name) = name.strip_prefix("image_") {
            return self.image_intrinsic(name, args, ty).ok_or_else(unknown);
        }
        let (operation, type_name) = name.rsplit_once('_').ok_or_else(unknown)?;
        let result = ty.lane()?;
        let value = if let Some(property) = operation.strip_prefix("has_") {
            let support = self.float_support(type_name);
            let holds = property_of(support.unwrap_or_default(), property).ok_or_else(unknown)?;
            self.builder.constant(result, (holds && support.is_some()).into())
        } else if operation == "wants_denormals" {
            // All units share the library's functions.
            let is_wanted = self.linker.symbols.units.iter().any(|unit| !unit.math.flush_denormals);
            self.builder.constant(result, (is_wanted && self.linker.target.single.keeps_denormals).into())
        } else if operation == "fma" && self.float_support(type_name).is_some_and(|support| support.can_ask_for_fusion)
        {
            self.builder.op(ir::Op::Math(ir::MathOp::FusedFma), args, result)
        } else if let Some(function) = operation.strip_prefix("libclc_") {
            let pointee = match function {
                "frexp" | "remquo" | "lgamma_r" => Some(Type::I32),
                "modf" | "fract" | "sincos" => Some(result),
                _ => None,
            };
            let callee =
                self.libclc_function(function, &args[..args.len() - usize::from(pointee.is_some())], pointee)?;
            self.call_for(&callee, args, result)?
        } else {
            self.builder.op(primitive(operation).ok_or_else(unknown)?, args, result)
        };
        Ok(Values::from_elem(value, 1))
    }
}

fn property_of(support: FloatSupport, property: &str) -> Option<bool> {
    Some(match property {
        "type" => true,
        "keeps_denormals" => support.keeps_denormals,
        "fused_fma" => support.fused_fma,
        "exact_divide" => support.exact_divide,
        "exact_sqrt" => support.exact_sqrt,
        "hardware_transcendentals" => support.hardware_transcendentals,
        "sqrt_of_denormals" => support.sqrt_of_denormals,
        "accurate_exp2" => support.accurate_exp2,
        "accurate_log2" => support.accurate_log2,
        "can_round_to_nearest" => support.can_round_to_nearest,
        _ => return None,
    })
}

fn primitive(operation: &str) -> Option<ir::Op> {
    use ir::Op::{BitCount, BitReverse, Int, Math};
    Some(match operation {
        "fabs" => Math(ir::MathOp::Abs),
        "floor" => Math(ir::MathOp::Floor),
        "ceil" => Math(ir::MathOp::Ceil),
        "trunc" => Math(ir::MathOp::Trunc),
        "roundeven" => Math(ir::MathOp::RoundEven),
        "sqrt" => Math(ir::MathOp::Sqrt),
        "rsqrt" => Math(ir::MathOp::InverseSqrt),
        "fma" => Math(ir::MathOp::Fma),
        "quick_divide" => ir::Op::Float { op: ir::FloatOp::Div, exact: false },
        "rough_reciprocal" => Math(ir::MathOp::RoughReciprocal),
        "sin" => Math(ir::MathOp::Sin),
        "cos" => Math(ir::MathOp::Cos),
        "exp2" => Math(ir::MathOp::Exp2),
        "log2" => Math(ir::MathOp::Log2),
        "nmin" => Math(ir::MathOp::Min),
        "nmax" => Math(ir::MathOp::Max),
        "findmsb" => Math(ir::MathOp::HighestBit),
        "findlsb" => Math(ir::MathOp::LowestBit),
        "smin" => Int(IntOp::SMin),
        "smax" => Int(IntOp::SMax),
        "umin" => Int(IntOp::UMin),
        "umax" => Int(IntOp::UMax),
        "smulhi" => Int(IntOp::SMulHigh),
        "umulhi" => Int(IntOp::UMulHigh),
        "popcount" => BitCount,
        "bitreverse" => BitReverse,
        _ => return None,
    })
}
