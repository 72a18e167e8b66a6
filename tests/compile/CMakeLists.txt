set(check ${CMAKE_CURRENT_SOURCE_DIR}/check)
set(compiler ${CMAKE_CXX_COMPILER} -I${PROJECT_SOURCE_DIR}/include)
add_test(NAME Compile.AcceptsSafeFunctions
         COMMAND ${check} ${CMAKE_CURRENT_SOURCE_DIR}/accepted.inc ${compiler})
add_test(NAME Compile.RefusesMistakesWithARemedy
         COMMAND ${check} ${CMAKE_CURRENT_SOURCE_DIR}/refused.inc ${compiler})
add_test(NAME Compile.GivesANewcomersMistakeOneShortError
         COMMAND ${check} ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.inc ${compiler})
add_test(NAME Compile.RefusesARecordThatLeavesOutAField
         COMMAND ${check} ${CMAKE_CURRENT_SOURCE_DIR}/records.inc ${compiler})
