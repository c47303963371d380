//! One PC: the engine, its devices and its services, advanced on one clock.
