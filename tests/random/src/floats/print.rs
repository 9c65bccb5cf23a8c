//! Floating-point kernels as OpenCL C.

use std::fmt;

use super::format::Rounding;
use super::tree::*;

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Real(format) => format.fmt(f),
            Self::Whole(number) => number.fmt(f),
        }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (ty, bits, x) = (self.ty, self.ty.bits(), &self.operands);
        match self.form {
            Form::Constant(value) => write!(f, "as_{ty}(({bits}){value:#x})"),
            Form::Input(index) => write!(f, "(*(global const {ty} *)&in[{} + g])", index * ITEMS),
            Form::Variable(index) => write!(f, "v{index}"),
            Form::Call(function) => function.text.split('$').enumerate().try_for_each(|(index, part)| {
                f.write_str(part).and_then(|()| x.get(index).map_or(Ok(()), |operand| operand.fmt(f)))
            }),
            Form::Fma => write!(f, "fma({}, {}, {})", x[0], x[1], x[2]),
            Form::Add => write!(f, "({ty})(({bits}){} + ({bits}){})", x[0], x[1]),
            Form::Xor => write!(f, "({ty})({} ^ {})", x[0], x[1]),
            Form::Choose => write!(f, "({ty})({} ? {} : {})", x[0], x[1], x[2]),
            Form::ThroughHalf(rounding) => write!(f, "through_half{}({})", rounding.suffix(), x[0]),
            Form::Reinterpret => write!(f, "as_{ty}({})", x[0]),
            Form::Convert { rounding, saturate } => {
                let saturation = if saturate { "_sat" } else { "" };
                let convert =
                    rounding.map_or(format!("({ty})"), |mode| format!("convert_{ty}{saturation}{}", mode.suffix()));
                let (Scalar::Whole(number), false) = (ty, saturate) else { return write!(f, "{convert}({})", x[0]) };
                let limit = safe_limit(number);
                let test = if number.signed { "fabs(x)" } else { "x >= 0 && x" };
                write!(f, "({{ {} x = {}; ({ty})({test} < {limit:.1}f ? {convert}(x) : 0); }})", x[0].ty, x[0])
            }
        }
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { runs, variable, way, value } = self;
        match runs {
            Runs::Once => Ok(()),
            Runs::If(condition) => write!(f, "if ({condition}) "),
            Runs::Repeatedly => write!(f, "for (uint i = 0; i < g % 4; i++) "),
        }?;
        let (declaration, place) = match way {
            Way::Direct => return write!(f, "v{variable} = {value};"),
            Way::PrivateArray => (format!("{} array[3]; ", value.ty), "array[g % 3]".to_owned()),
            Way::Local => (String::new(), format!("*(local {} *)&shared[g]", value.ty)),
            Way::Global => (String::new(), format!("*(global {} *)&out[{} + g]", value.ty, variable * ITEMS)),
        };
        write!(f, "{{ {declaration}{place} = {value}; v{variable} = {place}; }}")
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "kernel void {}(global const ulong *in, global ulong *out) {{", self.name)?;
        writeln!(f, "    uint g = get_global_id(0);\n    local ulong shared[{ITEMS}];")?;
        let variables = || self.variables.iter().enumerate();
        variables().try_for_each(|(index, ty)| writeln!(f, "    {ty} v{index} = 0;"))?;
        self.statements.iter().try_for_each(|statement| writeln!(f, "    {statement}"))?;
        variables()
            .try_for_each(|(index, ty)| writeln!(f, "    *(global {ty} *)&out[{} + g] = v{index};", index * ITEMS))?;
        writeln!(f, "}}")
    }
}

pub fn program<'a>(kernels: impl Iterator<Item = &'a Kernel>) -> String {
    let mut text = String::from(
        "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n#pragma OPENCL FP_CONTRACT OFF\n",
    );
    for suffix in Rounding::ALL.map(Rounding::suffix) {
        text += &format!(
            "#define through_half{suffix}(x) ({{ ushort h; vstore_half{suffix}(x, 0, (half *)&h); vload_half(0, (half *)&h); }})\n"
        );
    }
    text + &kernels.map(Kernel::to_string).collect::<String>()
}
