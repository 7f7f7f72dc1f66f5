//! The `#[kernel]` attribute and the `Layout` derive. Use them through `cuprim-device`.

mod kernel;
mod layout;
mod options;
mod params;

use proc_macro::TokenStream;

/// Makes a function a kernel.
///
/// The first parameter is `&mut Block`; up to 16 more follow. The function's name then stands for
/// the kernel in host calls such as `Stream::launch`, and cannot be called. Shared code goes in
/// ordinary functions.
///
/// | Option | Meaning |
/// |---|---|
/// | `block = 128`, `block = [16, 8]` | The only block it runs with. Launches need not repeat it, and the code is faster. |
/// | `max_threads = 256` | Any block of up to that many threads. The default is 1,024, which limits a thread to 64 registers. |
/// | `min_blocks = 4` | Use few enough registers for that many blocks to share a multiprocessor. |
/// | `for(T = [f32, f64], N = [8, 16])` | Instantiate a generic kernel for every combination of these. |
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, function: TokenStream) -> TokenStream {
    kernel::expand(options.into(), function.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a struct of spans, slots, block locks and other layouts a layout itself.
///
/// The struct has named fields and one lifetime parameter.
#[proc_macro_derive(Layout)]
pub fn layout(item: TokenStream) -> TokenStream {
    layout::expand(syn::parse_macro_input!(item))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
