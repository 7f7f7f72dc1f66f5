//! The cache, with real builds in it.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::Path;
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;

use cuprim::jit::{Cpp, Jit, Plan};
use cuprim_test_kernels::fragments::{increment, wind};
use cuprim_test_kernels::hooks::apply;
use cuprim_tests::Outcome;
use tracing::{Event, Metadata, Subscriber, span};

use super::ARCH;
use crate::jit::sources::*;
use crate::jit::{jit, settings};

fn on_disk(folder: &Path) -> Jit {
    let mut settings = settings();
    settings.cache_folder = Some(folder.into());
    Jit::with(settings)
}

fn entries(folder: &Path) -> Vec<std::path::PathBuf> {
    fs::read_dir(folder.join("jit-v1")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn rust_plan(jit: &Jit) -> Plan<Apply> {
    jit.plan(apply).fill("cost", increment)
}

/// Passes each event's fields to a function.
struct Listener<F>(F);

impl<F: Fn(String) + 'static> Subscriber for Listener<F> {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn event(&self, event: &Event) {
        let mut fields = String::new();
        event.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            fields += &format!("{field}={value:?} ")
        });
        self.0(fields);
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

with_tools! {
    fn whatever_affects_the_code_is_a_miss() -> Outcome {
        let (folder, headers) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let source = |text: &str, header: &str, option: &str| {
            let text = format!("#include <a.h>\n#include <b.h>\n{}", APPLY.replace("cost(x[i])", text));
            Cpp::new(text).header("a.h", header).header_folder(headers.path()).option(option).constant("k", 1)
        };
        let usual = || source("x[i] * (A + B + C + k)", "#define A 1", "-DC=1");
        // Each is a new `Jit`, so only the disk is shared.
        let builds = |source: Cpp, change: fn(Plan<Apply>) -> Plan<Apply>, arch: u32| {
            let jit = on_disk(folder.path());
            change(jit.plan(&cpp_entry(source))).compile(arch).map(|_| jit.stats().builds)
        };
        fs::write(headers.path().join("b.h"), "#define B 1").unwrap();
        assert_eq!([builds(usual(), |plan| plan, ARCH)?, builds(usual(), |plan| plan.set("k", 1), ARCH)?], [2, 0]);
        assert_eq!(builds(source("x[i] + A", "#define A 1", "-DC=1"), |plan| plan, ARCH)?, 2);
        assert_eq!(builds(source("x[i] * (A + B + C + k)", "#define A 20", "-DC=1"), |plan| plan, ARCH)?, 2);
        assert_eq!(builds(source("x[i] * (A + B + C + k)", "#define A 1", "-DC=30"), |plan| plan, ARCH)?, 2);
        assert_eq!(builds(usual(), |plan| plan.set("k", 40), ARCH)?, 2);
        assert_eq!(builds(usual(), |plan| plan, 80)?, 2);
        assert_eq!(builds(usual(), |plan| plan.max_registers(32), ARCH)?, 1);
        fs::write(headers.path().join("b.h"), "#define B 50").unwrap();
        assert_eq!(builds(usual(), |plan| plan, ARCH)?, 2);

        // Other files stand for other compilers. They are not loaded on a hit, and here fail to load.
        let (mut settings, libraries) = (settings(), jit().libraries()?);
        settings.cache_folder = Some(folder.path().into());
        let other = tempfile::tempdir().unwrap();
        settings.libraries = Some(other.path().into());
        symlink(libraries.nvjitlink, other.path().join("libnvJitLink.so.13")).unwrap();
        symlink(libraries.nvrtc, other.path().join("libnvrtc.so.12")).unwrap();
        let same = Jit::with(settings.clone());
        same.plan(&cpp_entry(usual())).compile(ARCH)?;
        fs::write(other.path().join("libnvrtc.so.13"), "another compiler").unwrap();
        let changed = Jit::with(settings);
        assert!(changed.plan(&cpp_entry(usual())).compile(ARCH).is_err());
        assert_eq!([same.stats().builds, changed.stats().builds], [0, 1]);
        Ok(())
    }

    fn a_file_cut_in_half_is_rebuilt() -> Outcome {
        let folder = tempfile::tempdir().unwrap();
        let first = rust_plan(&on_disk(folder.path())).compile(ARCH)?;
        let [file] = &entries(folder.path())[..] else { panic!("one entry") };
        let whole = fs::read(file).unwrap();
        fs::write(file, &whole[..whole.len() / 2]).unwrap();
        for builds in [1, 0] {
            let jit = on_disk(folder.path());
            assert_eq!(rust_plan(&jit).compile(ARCH)?.cubin(), first.cubin());
            assert_eq!((jit.stats().builds, jit.stats().disk_hits), (builds, 1 - builds));
        }
        Ok(())
    }

    fn a_disk_that_cannot_be_written_only_costs_time() -> Outcome {
        let file = tempfile::NamedTempFile::new().unwrap();
        for folder in [file.path(), Path::new("/proc/self/cuprim")] {
            let jit = on_disk(folder);
            assert_eq!(rust_plan(&jit).compile(ARCH)?.cubin(), rust_plan(&jit).compile(ARCH)?.cubin());
            assert_eq!((jit.stats().builds, jit.stats().memory_hits), (1, 1));
        }
        Ok(())
    }

    fn the_disk_is_bounded_and_can_be_cleared() -> Outcome {
        let (folder, mut settings) = (tempfile::tempdir().unwrap(), settings());
        let size = rust_plan(&jit()).compile(ARCH)?.cubin().len() as u64;
        (settings.cache_folder, settings.disk_bytes) = (Some(folder.path().into()), 3 * size);
        let jit = Jit::with(settings);
        jit.clear_disk().unwrap();
        for count in 40..45 {
            rust_plan(&jit).max_registers(count).compile(ARCH)?;
        }
        assert_eq!(entries(folder.path()).len(), 2);
        jit.clear_disk().unwrap();
        assert!(entries(folder.path()).is_empty());
        Ok(())
    }

    fn threads_share_one_build_and_unrelated_writers_share_a_folder() {
        let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(8));
        let shared = on_disk(folder.path());
        let build = |jit: Jit| {
            start.wait();
            rust_plan(&jit).compile(ARCH).unwrap().cubin().to_vec()
        };
        let cubins: Vec<_> = thread::scope(|scope| {
            let jits = (0..8).map(|number| if number < 5 { shared.clone() } else { on_disk(folder.path()) });
            let threads: Vec<_> = jits.map(|jit| scope.spawn(|| build(jit))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        assert!(cubins.iter().all(|cubin| *cubin == cubins[0]));
        let stats = shared.stats();
        assert_eq!((stats.builds + stats.disk_hits, stats.memory_hits, entries(folder.path()).len()), (1, 4, 1));
    }

    fn a_hit_does_not_wait_for_a_link_and_the_link_is_logged() -> Outcome {
        let (jit, (heard, events), (resume, resumed)) = (jit(), mpsc::channel(), mpsc::channel::<()>());
        rust_plan(&jit).compile(ARCH)?;
        let resumed = Mutex::new(resumed);
        // Holds the linking thread at its first event, until the sender is dropped.
        let listener = Listener(move |event| drop((heard.send(event), resumed.lock().unwrap().recv())));
        // With only one listener, `tracing` would let other threads switch its events off.
        let _second = tracing::Dispatch::new(Listener(|_| ()));
        thread::scope(|scope| {
            scope.spawn(|| tracing::subscriber::with_default(listener, || jit.plan(apply).fill("cost", wind).compile(ARCH).unwrap()));
            assert!(events.recv().unwrap().contains("building"));
            rust_plan(&jit).compile(ARCH).unwrap();
            drop(resume);
        });
        let built = events.recv().unwrap();
        assert!(["built", "nvJitLink", "hooks::apply", "wall_time"].iter().all(|part| built.contains(part)), "{built}");
        assert_eq!(jit.stats().memory_hits, 1);
        Ok(())
    }
}
