; Meep: a wave in a straight guide. Writes parallel HDF5, both a file a frame and a growing one.
(set! geometry-lattice (make lattice (size 16 8 no-size)))
(set! geometry (list (make block (center 0 0) (size infinity 1 infinity)
                           (material (make dielectric (epsilon 12))))))
(set! sources (list (make source (src (make continuous-src (frequency 0.15)))
                          (component Ez) (center -7 0))))
(set! pml-layers (list (make pml (thickness 1.0))))
(set! resolution 10)
(run-until 10
           (at-beginning output-epsilon)
           (at-every 4 output-hfield-x)
           (to-appended "ez" (at-every 1 output-efield-z)))
