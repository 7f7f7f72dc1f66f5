//! C++ that is added to make the compiler show a function's symbol and types in its PTX.

use std::collections::BTreeSet;
use std::fmt::Write;

use cuprim_ptx::Module;

use crate::signature::{Signature, Type};

/// What the code that we add to a C++ source is called, in symbols and in messages.
pub(super) const PROBE: &str = "cuprim_probe_";

/// Variables from whose initializers a function's types and symbol can be read. Taking its address
/// also makes NVRTC emit one that is `static` or `inline`.
pub(super) fn source(function: &str, with_address: bool) -> String {
    let mut text = format!(
        "#line 1 \"{PROBE}{function}\"\nextern \"C\" {{ \
         __device__ cuprim::detail::signature<decltype({function})> {PROBE}types_{function}{{}};"
    );
    if with_address {
        let _ = write!(text, " __device__ auto {PROBE}address_{function} = &{function};");
    }
    text + " }\n"
}

pub(super) fn symbol<'a>(module: &Module<'a>, function: &str) -> Option<&'a str> {
    module.find(&format!("{PROBE}address_{function}"))?.initializer().last()
}

pub(super) fn signature(module: &Module, function: &str) -> Option<Signature> {
    let variable = module.find(&format!("{PROBE}types_{function}"))?;
    let mut bytes: Vec<u8> =
        variable.initializer().map(|byte| byte.parse().ok()).collect::<Option<_>>()?;
    // PTX leaves out the zeros at the end.
    bytes.resize(bytes.len().next_multiple_of(16), 0);
    let ty = |&bytes: &[u8; 16]| {
        Type::from_cpp(
            bytemuck::cast::<_, [[u8; 4]; 4]>(bytes).map(|word| u32::from_le_bytes(word) as usize),
        )
    };
    let mut params: Vec<_> = bytes.as_chunks().0.iter().map(ty).collect::<Option<_>>()?;
    let result = (!params.is_empty()).then(|| params.remove(0))?;
    Some(Signature { params, result: (result.passed_bytes() > 0).then_some(result) })
}

/// Link-time optimization drops a function unless some kernel uses it.
pub(super) fn keeping(functions: &BTreeSet<&str>) -> String {
    let keep = |function| {
        format!(
            "extern \"C\" __device__ void {function}();\n\
             __global__ void {PROBE}{function}(void** to) {{ *to = (void*)&{function}; }}\n"
        )
    };
    functions.iter().map(keep).collect()
}
