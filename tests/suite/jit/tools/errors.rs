//! Bad source, bad PTX and bad plans.

use cuprim::Device;
use cuprim::jit::{Body, Cpp, Entry, Fragment, Jit, JitError, Program, StageArg};
use cuprim::param::{Slice, SliceMut};
use cuprim_test_kernels::fragments::{increment, square};
use cuprim_test_kernels::hooks::apply;
use cuprim_tests::Outcome;

use super::ARCH;
use crate::jit::sources::*;
use crate::jit::{assert_says, jit, refusal, settings};

with_tools! {
    fn the_libraries_are_described() -> Outcome {
        let libraries = jit().libraries()?;
        assert!(libraries.nvrtc.is_file() && libraries.nvjitlink.is_file());
        assert!((12, 4) <= libraries.nvrtc_version && libraries.nvrtc_version <= libraries.nvjitlink_version);
        Ok(())
    }

    fn cpp_errors_and_warnings_have_the_users_line_numbers() -> Outcome {
        let jit = jit();
        let fill = |source: Cpp| jit.plan(apply).fill("cost", &cpp("f", source.constant("k", 1))).compile(ARCH);
        assert_says(fill("\n\n__device__ double f(double x) { return y; }".into()), &["f(3): error", "\"y\" is undefined"]);
        assert_says(fill(Cpp::new("#include <a.h>").header("a.h", "\nnonsense")), &["a.h(2): error"]);
        assert_says(fill("__device__ double f(double x) { return x;".into()), &["f does not compile", "expected a \"}\""]);
        assert_says(fill(Cpp::new(TRIPLE).option("--nonsense")), &["--nonsense"]);
        assert_says(fill("#include \"Cargo.toml\"".into()), &["could not open source file"]);
        let warned = fill("#include <cstdint>\n__device__ double f(double x) { std::uint8_t idle; return INFINITY; }".into())?;
        assert!(warned.log().contains("f(2): warning"), "{}", warned.log());

        let body = |text| Body::new("k", text).preamble("__device__ int one() { return 1; }").output::<f32>("y", &[4]);
        assert_says(body("y[0] = one();\ny[1] = z;").compile(&jit, ARCH), &["k(2): error"]);
        assert_says(body("x[0] = 1;").input::<u64>("x", &[]).compile(&jit, ARCH), &["k(1): error", "modifiable"]);
        body("static_assert(y_ndim == 1 && y_dims[0] == 4 && x_len == 1, \"\"); // ends").input::<i8>("x", &[]).compile(&jit, ARCH)?;
        Ok(())
    }

    fn a_ptx_error_quotes_its_line() {
        let jit = jit();
        let (bad, unclosed) = (HALVE.replace("mul.f64", "mull.f64"), HALVE.replace('}', ""));
        assert_says(jit.plan(apply).fill("cost", &ptx("halve", &bad)).compile(ARCH), &["halve does not link", "8 | mull.f64 x, x, 0.5;"]);
        assert_says(jit.plan(apply).fill("cost", &ptx("halve", &unclosed)).compile(ARCH), &["line 4", "4 | .visible .func"]);
        let entry = ptx_entry(&APPLY_PTX.replace("@%done ret", "@%gone ret"));
        assert_says(jit.plan(&entry).fill("cost", increment).compile(ARCH), &["15 | @%gone ret;"]);
        let entry = ptx_entry(&APPLY_PTX.replace("call (result), cost, (argument)", "cal"));
        assert_says(jit.plan(&entry).compile(ARCH), &["20 | cal;"]);
        assert_says(jit.plan(&ptx_entry(APPLY)).compile(ARCH), &["no `.address_size 64`"]);
    }

    fn a_symbol_twice_missing_or_mistyped_never_reaches_the_linker() -> Outcome {
        let jit = jit();
        // The sequence that crashes nvJitLink starts with a good LTO link.
        jit.plan(&cpp_entry(APPLY)).fill("cost", &cpp("triple", TRIPLE)).compile(ARCH)?;
        let (builds, entry) = (jit.stats().builds, ptx_entry(APPLY_PTX));
        let fill = |fragment: Fragment| jit.plan(&entry).fill("cost", &fragment).compile(ARCH);
        let function = &HALVE[HALVE.find(".visible").unwrap()..];
        assert_eq!(refusal(fill(ptx("halve", &format!("{HALVE}\n{function}")))), JitError::Duplicate { what: "function", name: "halve".into() });
        assert_says(fill(ptx("quarter", HALVE)), &["has no device function `quarter`"]);
        assert_says(fill(ptx("halve", &HALVE.replace(".b64 whole", ".b32 whole"))), &["halve", "`fn(4 bytes) -> 8 bytes`"]);
        assert_says(fill(ptx("halve", &HALVE.replace("ret;", "call other;").replace(".visible", ".extern .func other();\n"))), &["halve calls `other`"]);
        assert_says(jit.plan(&entry).compile(ARCH), &["apply calls `cost`, and no fragment fills it"]);
        assert_says(jit.plan(&entry).fill("price", increment).compile(ARCH), &["has no hook `price`"]);
        assert_says(jit.plan(&entry).fill("cost", square::<f32>).compile(ARCH), &["square<f32>", "`fn(8 bytes) -> 8 bytes`"]);
        let defines_it = ptx_entry(&APPLY_PTX.replace(".extern .func (.param .b64 out) cost(.param .b64 in);", &function.replace("halve", "cost")));
        assert_says(jit.plan(&defines_it).fill("cost", increment).compile(ARCH), &["function `cost` is defined twice"]);
        assert_says(jit.plan(&unsafe { Entry::<(Slice<f64>,)>::ptx("apply", APPLY_PTX) }?).compile(ARCH), &["kernel apply is"]);
        assert_says(jit.plan(&unsafe { Entry::<Apply>::ptx("other", APPLY_PTX) }?).compile(ARCH), &["has no kernel `other`"]);
        assert_eq!(jit.stats().builds, builds);
        Ok(())
    }

    fn cpp_is_checked_by_type_and_lto_ir_by_size() -> Outcome {
        let (jit, entry) = (jit(), cpp_entry(APPLY));
        let (wrong, narrow) = (cpp("f", "__device__ double f(long x) { return x; }"), nvcc(&TRIPLE.replace("double", "float"), LTO_IR));
        for plan in [jit.plan(apply), jit.plan(&entry)] {
            let fill = |fragment: &Fragment| plan.clone().fill("cost", fragment).compile(ARCH);
            assert_says(fill(&wrong), &["fragment f, for hook `cost`, is `fn(int64_t) -> double`"]);
            assert_says(fill(&cpp("absent", TRIPLE)), &["has no single function", "`absent`"]);
            assert_says(fill(&cpp("f", "__device__ double f(double);")), &["has no definition of"]);
            assert_says(fill(&prebuilt("triple", &narrow)), &["triple", "`fn(4 bytes) -> 4 bytes`"]);
            assert_says(fill(&prebuilt("absent", &narrow)), &["has no definition of `absent`"]);
            assert_says(fill(&prebuilt("triple", &narrow[..narrow.len() / 2])), &["triple does not link"]);
        }
        assert_says(jit.plan(&entry).fill("price", increment).compile(ARCH), &["`price`"]);
        assert_says(jit.plan(&entry).compile(ARCH), &["apply calls `cost`"]);
        let single = unsafe { Entry::<(Slice<f32>, SliceMut<f32>)>::cpp("apply", APPLY) }?;
        assert_says(jit.plan(&single).compile(ARCH), &["kernel apply is `fn(*const double, uint64_t, *mut double, uint64_t)`"]);
        let read_only = unsafe { Entry::<(Slice<f64>, Slice<f64>)>::cpp("apply", APPLY) }?;
        assert_says(jit.plan(&read_only).compile(ARCH), &["*mut double", "*const f64"]);
        let fatbin = nvcc(TRIPLE, PTX_FATBIN);
        assert_says(jit.plan(apply).fill("cost", &prebuilt("triple", &fatbin)).compile(ARCH), &["LTOIR"]);
        assert_says(unsafe { Fragment::prebuilt("triple", &fatbin[..100]) }, &["cut short"]);
        Ok(())
    }

    fn text_as_editors_save_it_gives_the_same_code() -> Outcome {
        let jit = jit();
        let code = |fragment: Fragment| Ok(jit.plan(apply).fill("cost", &fragment).compile(ARCH)?).map(|program| sass(&program));
        let saved: [fn(&str) -> String; 5] = [
            |text| format!("\u{feff}{text}"),
            |text| text.replace('\n', "\r\n") + "\r\n",
            |text| text.replace(' ', "\t") + "  \n\n",
            |text| format!("{} // no newline", text.replace('{', "{ /* Größe, 大小 */")),
            |text| format!("{text}\n\0"),
        ];
        let clean: [cuprim::Result<_>; 2] = [code(ptx("halve", HALVE)), code(cpp("triple", TRIPLE))];
        assert!(clean.iter().all(Result::is_ok));
        for save in saved {
            assert_eq!([code(ptx("halve", &save(HALVE))), code(cpp("triple", save(TRIPLE)))], clean);
        }
        Ok(())
    }
}

#[test]
fn what_is_not_an_identifier_is_never_pasted() {
    for name in ["", "9lives", "a b", "x); evil(", "int", "naïve", "a::b", "a\0"] {
        let refused = [
            refusal(unsafe { Fragment::cpp(name, TRIPLE) }),
            refusal(unsafe { Entry::<Apply>::cpp(name, APPLY) }),
            refusal(unsafe { Fragment::cpp("triple", Cpp::new(TRIPLE).constant(name, 1)) }),
            refusal(Body::new(name, "").compile(&jit(), ARCH)),
            refusal(Body::new("k", "").scalar::<f32>(name).compile(&jit(), ARCH)),
            refusal(jit().plan(&cpp_entry(APPLY)).fill(name, &ptx("halve", HALVE)).compile(ARCH)),
        ];
        assert!(refused.iter().all(|error| matches!(error, JitError::Name { .. })), "{refused:?}");
    }
    let clash = Body::new("k", "").input::<f32>("x", &[1]).scalar::<u32>("x_len");
    assert_says(clash.compile(&jit(), ARCH), &["operand `x_len` is defined twice"]);
}

#[test]
fn what_the_cache_could_not_see_is_refused() {
    let refused = |source: Cpp| unsafe { Fragment::cpp("triple", source) };
    assert_says(refused(Cpp::new(TRIPLE).option("-I/usr/include")), &["`header_folder`"]);
    assert_says(refused(Cpp::new(TRIPLE).option("-arch=sm_80")), &["the plan chooses"]);
    assert_says(refused(" # include \"/etc/hostname\"".into()), &["the cache cannot see"]);
    assert_says(refused("a\n\0b".into()), &["line 2 holds a NUL"]);
    assert_says(refused(Cpp::new(TRIPLE).constant("pair", [1u8; 2])), &["not a primitive"]);
    assert_says(refused(Cpp::new(TRIPLE).library(b"text")), &["neither LTO-IR nor a fatbin"]);
}

#[test]
fn without_the_libraries_the_error_says_what_to_install() {
    let (folder, mut settings) = (tempfile::tempdir().unwrap(), settings());
    settings.libraries = Some(folder.path().into());
    let jit = Jit::with(settings.clone());
    assert_says(
        jit.libraries(),
        &["no libnvrtc.so.13", folder.path().to_str().unwrap(), "`cuda-nvrtc`"],
    );
    assert!(matches!(
        refusal(jit.plan(&cpp_entry(APPLY)).compile(ARCH)),
        JitError::Unavailable { .. }
    ));
    for name in ["libnvrtc.so.12", "libnvJitLink.so.12"] {
        std::fs::write(folder.path().join(name), "not a library").unwrap();
    }
    assert_says(Jit::with(settings).libraries(), &["NVRTC", "it does not load"]);
}

#[test]
fn a_stage_that_no_call_can_be_written_for_is_refused() -> Outcome {
    fn compiled(parameter: &str, value: impl StageArg) -> cuprim::Result<Vec<Program>> {
        let (jit, stream) = (jit(), Device::emulated().stream()?);
        let mut fusion = jit.fuse(&stream, 1);
        let source = format!(".address_size 64 .visible .func f(.param {parameter}) {{ ret; }}");
        fusion.for_each(&ptx("f", &source), (value,))?;
        fusion.compile(ARCH)
    }
    assert_says(compiled(".b32 x", ()), &["a value of no size"]);
    assert_says(compiled(".b128 x", [0u64; 2]), &["f is refused", "not `.b128`"]);
    for align in [0, 3] {
        let parameter = format!(".align {align} .b8 x[4]");
        assert_says(compiled(&parameter, 0u32), &["has no device function `f`"]);
    }
    Ok(())
}
