//! The ways to make a struct or an enum part of a state. A field or a variant that is left out does not compile.

/// Saves a struct as a record, with its fields' names as the keys.
///
/// ```text
/// record! { Type { field, other via module, newer = default } except { unsaved: value } check |it, now| condition }
/// ```
///
/// The names are in users' files, so a field that is renamed must keep its key: `field as "old"`. A field that an older
/// release did not save needs a default.
///
/// A `module` has its own `save` and `load`. `, finish |it, now| statement` may come last, to fill in
/// what follows from the rest.
#[doc(hidden)]
#[macro_export]
macro_rules! record {
    (@way $function:ident) => { $crate::state::State::$function };
    (@way $function:ident $module:ident) => { $module::$function };
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
    (
        $type:ty { $($field:ident $(as $key:literal)? $(via $module:ident)? $(= $default:expr)?),* }
        $(except { $($unsaved:ident: $value:expr),* })?
        $(check |$checked:pat_param, $now:pat_param| $condition:expr)?
        $(, finish |$finished:pat_param, $then:pat_param| $statement:expr)?
    ) => {
        impl $crate::state::State for $type {
            fn save(&self, out: &mut $crate::state::Writer<'_>) {
                out.record([$(stringify!($field)),*].len());
                $(out.field($crate::record!(@key $field $($key)?), &|out| {
                    $crate::record!(@way save $($module)?)(&self.$field, out)
                });)*
            }

            fn load(item: $crate::state::Item<'_>) -> Result<Self, $crate::state::Damage> {
                let fields = item.fields()?;
                #[allow(unused_mut)]
                let mut loaded = Self {
                    $($field: {
                        let key = $crate::record!(@key $field $($key)?);
                        $(if !fields.has(key) { $default } else)? {
                            fields.get_with(key, $crate::record!(@way load $($module)?))?
                        }
                    },)*
                    $($($unsaved: $value,)*)?
                };
                $(let ($checked, $now) = (&loaded, item.now()); $crate::state::Damage::unless($condition)?;)?
                $({ let ($finished, $then) = (&mut loaded, item.now()); $statement; })?
                Ok(loaded)
            }
        }
    };
}

/// Saves a struct with one unnamed field as that field: `wrapper! { Type check |inner, now| condition }`.
#[doc(hidden)]
#[macro_export]
macro_rules! wrapper {
    ($type:ident $(check |$checked:pat_param, $now:pat_param| $condition:expr)?) => {
        impl $crate::state::State for $type {
            fn save(&self, out: &mut $crate::state::Writer<'_>) {
                $crate::state::State::save(&self.0, out);
            }

            fn load(item: $crate::state::Item<'_>) -> Result<Self, $crate::state::Damage> {
                let loaded = Self($crate::state::State::load(item)?);
                $(let ($checked, $now) = (&loaded.0, item.now()); $crate::state::Damage::unless($condition)?;)?
                Ok(loaded)
            }
        }
    };
}

/// Saves an enum as a list of its variant's name and fields: `choice! { Type { Plain, Tuple(a, b), Named { c } } }`.
#[doc(hidden)]
#[macro_export]
macro_rules! choice {
    (
        $type:ty { $($variant:ident $(($($part:ident),*))? $({ $($field:ident),* })?),* }
        $(check |$checked:pat_param, $now:pat_param| $condition:expr)?
    ) => {
        impl $crate::state::State for $type {
            fn save(&self, out: &mut $crate::state::Writer<'_>) {
                match self {
                    $(Self::$variant $(($($part),*))? $({ $($field),* })? => {
                        out.list([stringify!($variant) $($(, stringify!($part))*)? $($(, stringify!($field))*)?].len());
                        out.text(stringify!($variant));
                        $($($crate::state::State::save($part, out);)*)?
                        $($($crate::state::State::save($field, out);)*)?
                    })*
                }
            }

            #[allow(unused_mut, unused_variables)]
            fn load(item: $crate::state::Item<'_>) -> Result<Self, $crate::state::Damage> {
                let (name, mut rest) = item.variant()?;
                let loaded = match name {
                    $(stringify!($variant) => {
                        $($(let $part = rest.pop()?;)*)?
                        $($(let $field = rest.pop()?;)*)?
                        Self::$variant $(($($part),*))? $({ $($field),* })?
                    })*
                    _ => return Err($crate::state::Damage::impossible()),
                };
                $(let ($checked, $now) = (&loaded, item.now()); $crate::state::Damage::unless($condition)?;)?
                Ok(loaded)
            }
        }
    };
}
