//! `pyroclast inspect`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use pyroclast_compiler::binary::{self, Inspection as Inspected};
use pyroclast_compiler::descriptor::{Argument, KernelDescriptor, PayloadRoute};
use pyroclast_compiler::program::{BinaryType, Compiled, Compiler, Input};
use pyroclast_compiler::{Executable, Target};
use serde_json::json;

use crate::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    /// A program binary, from `pyroclast compile` or CL_PROGRAM_BINARIES.
    binary: PathBuf,
    /// Print JSON instead of tables.
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<(), Failure> {
    let path = &arguments.binary;
    let refused = |reason: String| Failure::Refused(format!("{}: {reason}", path.display()));
    let bytes = fs::read(path).map_err(Failure::with_file(path))?;
    let mut contents = binary::inspect(&bytes).map_err(|reason| refused(reason.to_string()))?;
    let rebuilt = contents.program.binary_type == BinaryType::Executable && contents.program.executable.is_none();
    if rebuilt {
        let compiler = Compiler { target: &Target::generic(), settings: &pyroclast::settings().compiler };
        let built = compiler.build(Input::Binary(&contents.program), b"").map_err(|log| refused(log.to_string()))?;
        contents.program = built.program;
    }
    Ok(if arguments.json { write_json(&contents, rebuilt, out) } else { write_tables(&contents, rebuilt, out) }?)
}

fn descriptors(program: &Compiled) -> impl Iterator<Item = &KernelDescriptor> {
    program.executable.iter().flat_map(|executable| &executable.kernels).map(|kernel| &kernel.descriptor)
}

fn fingerprint(contents: &Inspected) -> String {
    contents.fingerprint.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn write_json(contents: &Inspected, rebuilt: bool, out: &mut dyn Write) -> io::Result<()> {
    let program = &contents.program;
    let description = json!({
        "format_version": contents.format_version,
        "fingerprint": fingerprint(contents),
        "binary_type": program.binary_type,
        "options": program.options,
        "units": program.units.len(),
        "rebuilt": rebuilt,
        "target": contents.target,
        "data": program.executable.as_ref().map(|executable| &executable.data),
        "kernels": descriptors(program).collect::<Vec<_>>(),
    });
    writeln!(out, "{description:#}")
}

fn write_tables(contents: &Inspected, rebuilt: bool, out: &mut dyn Write) -> io::Result<()> {
    let program = &contents.program;
    writeln!(out, "Type:        {:?}, format version {}", program.binary_type, contents.format_version)?;
    writeln!(out, "Fingerprint: {}", fingerprint(contents))?;
    if let Some(target) = &contents.target {
        writeln!(out, "Code:        {}", target.code_name())?;
    }
    writeln!(out, "Options:     {}", program.options)?;
    writeln!(out, "Units:       {}", program.units.len())?;
    if let Some(Executable { data, .. }) = program.executable.as_deref() {
        writeln!(out, "Data:        {} bytes", data.size)?;
    }
    if rebuilt {
        writeln!(out, "Another version wrote this binary. The layouts are this version's, for a generic device.")?;
    }
    descriptors(program).try_for_each(|kernel| write_kernel(kernel, out))
}

fn write_kernel(kernel: &KernelDescriptor, out: &mut dyn Write) -> io::Result<()> {
    let route = match kernel.payload_route {
        PayloadRoute::Direct => "passed directly",
        PayloadRoute::Buffer => "in a buffer",
    };
    writeln!(out, "\nKernel {}", kernel.name)?;
    if let Some(number) = kernel.block {
        writeln!(out, "  Block:   {number}, which kernels enqueue; its last value is what it captures")?;
    }
    writeln!(out, "  Payload: {} bytes, {route}", kernel.payload_size)?;
    writeln!(out, "  Memory:  {} bytes local, {} bytes private", kernel.local_memory_size, kernel.private_memory_size)?;
    for (name, value) in
        json!(kernel.attributes).as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
    {
        writeln!(out, "  {name}: {value}")?;
    }

    let mut rows = vec![["Argument", "Offset", "Size", "Kind", "Type", "Name"].map(String::from)];
    rows.extend(kernel.arguments.iter().enumerate().map(argument_row));
    rows.extend(kernel.implicit_arguments.iter().map(|implicit| {
        let (offset, name) = (implicit.offset.to_string(), format!("{:?}", implicit.value));
        ["-", &offset, "8", "implicit", "ulong", &name].map(String::from)
    }));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    for row in &rows {
        let line: String = row.iter().enumerate().map(|(column, cell)| format!("  {cell:0$}", width(column))).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

fn argument_row((index, argument): (usize, &Argument)) -> [String; 6] {
    // The variant's name, without its fields.
    let kind = format!("{:?}", argument.kind).chars().take_while(char::is_ascii_alphabetic).collect::<String>();
    let info = argument.info.clone().unwrap_or_default();
    [
        index.to_string(),
        argument.offset.to_string(),
        argument.size.to_string(),
        kind.to_lowercase(),
        info.type_name,
        info.name,
    ]
}
