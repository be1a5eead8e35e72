//! Displays, threads, and the program cache.

use std::thread;

use bamako::kernels::Unary;
use bamako_board_tests::networks;
use bamako_gles::{Context, ContextOptions, Error, Platform, Tensor};
use bamako_model::Options;

use crate::{check, common, floats, function};

fn negates(context: &Context) {
    let x = Tensor::from_values(context, &[2], &[1f32, -2.]).unwrap();
    function(context, Unary::Neg, 2).run(&[&x], &x).unwrap();
    assert_eq!(floats(&x), [-1., 2.]);
}

#[test]
fn each_platform_gives_a_context_or_says_what_it_tried() {
    let mut working = 0;
    for platform in [Platform::Device, Platform::Surfaceless, Platform::Gbm] {
        match Context::with_options(&ContextOptions::default().platform(platform)) {
            Ok(context) => {
                negates(&context);
                working += 1;
            }
            Err(error) => assert!(matches!(&error, Error::NoDevice(tried) if !tried.is_empty()), "{error}"),
        }
    }
    assert!(working > 0);
}

#[test]
fn a_device_is_chosen_by_name_and_software_is_named_as_such() {
    let best = bamako_gles::devices().unwrap().remove(0);
    assert_eq!(best.is_software(), best.to_string().ends_with(", a software renderer"));
    let named = |text: &str| Context::with_options(&ContextOptions::default().device(text));
    assert_eq!(named(&best.to_string().to_uppercase()).unwrap().device(), best.info());
    assert!(matches!(common(named("no such GPU")), bamako::Error::NoSuchDevice { .. }));
}

#[test]
fn contexts_take_turns_on_one_thread_and_run_side_by_side_on_two() {
    let both = || {
        let [first, second] = [(); 2].map(|()| Context::new().unwrap());
        let x = Tensor::from_values(&first, &[1], &[3f32]).unwrap();
        negates(&second);
        negates(&first);
        drop(second);
        assert_eq!(floats(&x), [3.]);
    };
    thread::scope(|scope| [scope.spawn(both), scope.spawn(both)].map(|thread| thread.join().unwrap()));
}

#[test]
fn a_context_moves_to_another_thread_with_its_programs_once_nothing_uses_it() {
    let context = Context::new().unwrap();
    negates(&context);
    assert!(matches!(context.clone().release(), Err(Error::InUse(_))));
    let released = context.release().unwrap();
    let on_worker = move || {
        let context = released.acquire();
        negates(&context);
        context.programs().built_from_source()
    };
    assert_eq!(thread::spawn(on_worker).join().unwrap(), 1);
}

#[test]
fn a_warm_cache_builds_nothing_and_a_damaged_one_is_built_again() {
    let (folder, graph) = (tempfile::tempdir().unwrap(), networks::small().unwrap());
    let programs_built = || {
        let context = Context::with_options(&ContextOptions::default().cache_dir(folder.path())).unwrap();
        check(&mut graph.compile_on(&context, &Options::default()).unwrap(), &graph, 1e-4);
        context.programs().built_from_source()
    };
    let cold = programs_built();
    assert_eq!((cold > 1, programs_built()), (true, 0), "Mesa gives binaries only if its own shader cache is on");
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(&file, &std::fs::read(&file).unwrap()[..500]).unwrap();
    assert_eq!([programs_built(), programs_built()], [1, 0]);
}
