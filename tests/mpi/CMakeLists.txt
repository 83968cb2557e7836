# Most of wherry_mpi is tested from Python, on several ranks. This is for what only C can say.
if(TARGET wherry_mpi)
  add_executable(test_mpi test_mpi.c)
  target_link_libraries(test_mpi PRIVATE wherry_mpi cmocka)
  add_test(NAME mpi.one_rank COMMAND test_mpi)
  set_tests_properties(mpi.one_rank PROPERTIES TIMEOUT 300 LABELS mpi ENVIRONMENT
                       "OMPI_MCA_ess_singleton_isolated=1;OMPI_MCA_pml=ob1;OMPI_MCA_btl=self")
else()
  add_test(NAME mpi.one_rank COMMAND false)
  set_tests_properties(mpi.one_rank PROPERTIES DISABLED ON)
endif()
