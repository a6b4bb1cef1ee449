# A target bitstream-CARD for each card. None is part of the default build.
set(table ${PROJECT_SOURCE_DIR}/constraints/cards.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
file(READ ${table} cards)
string(JSON count LENGTH "${cards}")
math(EXPR last "${count} - 1")
foreach(index RANGE ${last})
  string(JSON card MEMBER "${cards}" ${index})
  add_custom_target(bitstream-${card} USES_TERMINAL VERBATIM
    COMMAND ${CMAKE_COMMAND} -DCARD=${card} -DOUT=${CMAKE_CURRENT_BINARY_DIR}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/build.cmake)
endforeach()
