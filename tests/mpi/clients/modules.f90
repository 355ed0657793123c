! Compiles only if the MPI's module files were made by a compiler like this one.
program modules
  use mpi_f08
end program
